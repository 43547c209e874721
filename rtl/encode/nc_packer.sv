// A field's stream to chunks of a payload, through a FIFO. A beat or a chunk a cycle.
module nc_packer #(
    parameter int Width = 5,
    parameter int Lanes = 8,
    parameter int Beats = 2,  // to a dense chunk
    parameter int Depth = 32,
    parameter bit IsVarint = 0,
    parameter bit Zigzag = 0,
    parameter bit SignExtend = 0,
    parameter int ChunkBytes = 10  // Beats * Lanes * Width / 8, or that of nc_varint_encoder
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                       in_valid_i,
    output logic                       in_ready_o,
    input  logic [Lanes*(Width+1)+1:0] in_beat_i,

    output logic                    out_valid_o,
    input  logic                    out_ready_i,
    output logic [8*ChunkBytes-1:0] out_data_o,
    output logic [            15:0] out_bytes_o,
    output logic [            15:0] out_count_o,
    output logic                    out_has_bytes_o,
    output logic                    out_may_cut_o,    // it ends with a value
    output logic                    out_must_cut_o,   // and that within a byte
    output logic                    out_ends_o,
    output logic                    out_last_o,
    output logic                    is_full_o
);
  localparam int BytesBits = $clog2(ChunkBytes + 1);
  localparam int CountBits = $clog2((IsVarint ? 1 : Beats) * Lanes + 1);

  logic [1:0] in_marks, marks;
  logic [Lanes-1:0] in_mask;
  logic [Lanes*Width-1:0] in_data;
  logic [$clog2(Lanes+1)-1:0] in_count;
  assign {in_marks, in_mask, in_data} = in_beat_i;

  nc_lane_count #(.Lanes(Lanes)) u_count (
      .mask_i (in_mask),
      .count_o(in_count)
  );

  logic valid, ready, may_cut, must_cut;
  logic [8*ChunkBytes-1:0] data;
  logic [BytesBits-1:0] bytes, out_bytes;
  logic [CountBits-1:0] count, out_count;

  if (IsVarint) begin : gen_varint
    logic held_q, encoder_ready;
    logic [Lanes*Width-1:0] data_q;
    logic [CountBits-1:0] count_q;
    logic [1:0] marks_q;

    assign in_ready_o = !held_q || encoder_ready;
    always_ff @(posedge clk_i) begin
      if (in_ready_o) begin
        {held_q, data_q, count_q, marks_q} <= {in_valid_i, in_data, in_count, in_marks};
      end
      if (!rst_ni) held_q <= 0;
    end

    nc_varint_encoder #(
        .Lanes(Lanes),
        .Width(Width),
        .Zigzag(Zigzag),
        .SignExtend(SignExtend),
        .SideBits(2)
    ) u_encoder (
        .clk_i,
        .rst_ni,
        .in_valid_i (held_q),
        .in_ready_o (encoder_ready),
        .in_data_i  (data_q),
        .in_count_i (count_q),
        .in_side_i  (marks_q),
        .out_valid_o(valid),
        .out_ready_i(ready),
        .out_data_o (data),
        .out_bytes_o(bytes),
        .out_final_o(may_cut),
        .out_count_o(count),
        .out_side_o (marks)
    );
    assign must_cut = 0;
  end else begin : gen_dense
    nc_gatherer #(
        .Width(Width),
        .Lanes(Lanes),
        .Beats(Beats)
    ) u_gatherer (
        .clk_i,
        .rst_ni,
        .in_valid_i,
        .in_ready_o,
        .in_data_i(in_data),
        .in_count_i(in_count),
        .in_is_full_i(in_mask[Lanes-1]),
        .in_marks_i(in_marks),
        .out_valid_o(valid),
        .out_ready_i(ready),
        .out_data_o(data),
        .out_count_o(count),
        .out_bytes_o(bytes),
        .out_ragged_o(must_cut),
        .out_marks_o(marks)
    );
    assign may_cut = 1;
  end

  nc_fifo #(
      .Bits (5 + CountBits + BytesBits + 8 * ChunkBytes),
      .Depth(Depth)
  ) u_fifo (
      .clk_i,
      .rst_ni,
      .in_valid_i(valid),
      .in_ready_o(ready),
      .in_data_i({may_cut ? {marks, count} : '0, bytes != 0, may_cut, must_cut, bytes, data}),
      .out_valid_o,
      .out_ready_i,
      .out_data_o({
        out_last_o, out_ends_o, out_count, out_has_bytes_o, out_may_cut_o, out_must_cut_o,
        out_bytes, out_data_o
      })
  );

  assign {out_bytes_o, out_count_o, is_full_o} = {16'(out_bytes), 16'(out_count), !ready};
endmodule
