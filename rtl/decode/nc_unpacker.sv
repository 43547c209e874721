// Chunks of a payload, through a FIFO, to a field's stream. A chunk or a beat a cycle.
//
// A chunk is Beats beats: of dense values, or of bytes for nc_varint_decoder.
module nc_unpacker #(
    parameter int Width = 5,
    parameter int Lanes = 8,
    parameter int Beats = 2,
    parameter int Depth = 32,
    parameter bit IsVarint = 0,
    parameter bit Zigzag = 0,
    parameter int Rule = nc_pkg::Checked,
    parameter bit ChecksCount = 0,  // each payload must have in_expected_i varints
    parameter bit MarksEnds = 0,  // else the stream's `ends` stays clear
    parameter bit Waits = 1  // as in nc_closer
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                                         in_valid_i,
    output logic                                         in_ready_o,
    input  logic [Beats*Lanes*(IsVarint ? 8 : Width)-1:0] in_data_i,
    input  logic [            $clog2(Beats*Lanes+1)-1:0] in_count_i,    // values, or varint bytes
    input  logic                                         in_ends_i,     // a payload's last chunk
    input  logic                                         in_last_i,
    // verilator lint_off UNUSED
    input  logic [                                 31:0] in_offset_i,
    input  logic [                                 31:0] in_expected_i,
    // verilator lint_on UNUSED

    output logic                       out_valid_o,
    input  logic                       out_ready_i,
    output logic [Lanes*(Width+1)+1:0] out_beat_o,

    output logic        busy_o,  // some varints are still to be checked
    output logic [39:0] fault_o
);
  localparam int Unit = IsVarint ? 8 : Width;
  localparam int ChunkCountBits = $clog2(Beats * Lanes + 1);
  localparam int CountBits = $clog2(Lanes + 1);
  localparam int DenseBits = Beats * Lanes * Unit + ChunkCountBits + 2;
  localparam int QueuedBits = DenseBits + (IsVarint ? 64 : 0);

  logic chunk_valid, chunk_ready, chunk_ends, chunk_last;
  logic [QueuedBits-1:0] queued;
  logic [Beats*Lanes*Unit-1:0] chunk_data;
  logic [ChunkCountBits-1:0] chunk_count;
  assign {chunk_last, chunk_ends, chunk_count, chunk_data} = queued[DenseBits-1:0];

  nc_fifo #(
      .Bits (QueuedBits),
      .Depth(Depth)
  ) u_fifo (
      .clk_i,
      .rst_ni,
      .in_valid_i,
      .in_ready_o,
      .in_data_i(QueuedBits'({in_expected_i, in_offset_i, in_last_i, in_ends_i, in_count_i,
          in_data_i})),
      .out_valid_o(chunk_valid),
      .out_ready_i(chunk_ready),
      .out_data_o(queued)
  );

  logic part_valid, part_ready, part_final;
  logic [Lanes*Unit-1:0] part_data;
  logic [CountBits-1:0] part_count;
  // verilator lint_off UNUSED
  logic [ChunkCountBits-1:0] part_first;
  // verilator lint_on UNUSED

  nc_divider #(
      .Width(Unit),
      .Lanes(Lanes),
      .Beats(Beats)
  ) u_divider (
      .clk_i,
      .rst_ni,
      .in_valid_i (chunk_valid),
      .in_ready_o (chunk_ready),
      .in_data_i  (chunk_data),
      .in_count_i (chunk_count),
      .out_valid_o(part_valid),
      .out_ready_i(part_ready),
      .out_data_o (part_data),
      .out_count_o(part_count),
      .out_first_o(part_first),
      .out_final_o(part_final)
  );

  logic valid, ready, ends, last;
  logic [Lanes*Width-1:0] data;
  logic [CountBits-1:0] count;

  if (IsVarint) begin : gen_varint
    logic packet_checked;
    logic [$clog2(Depth+64):0] packets_q;

    nc_varint_lanes #(
        .Width(Width),
        .Lanes(Lanes),
        .Zigzag(Zigzag),
        .Rule(Rule),
        .ChecksCount(ChecksCount),
        .MarksEnds(MarksEnds)
    ) u_lanes (
        .clk_i,
        .rst_ni,
        .in_valid_i(part_valid),
        .in_ready_o(part_ready),
        .in_data_i(part_data),
        .in_bytes_i(part_count),
        .in_ends_i(part_final && chunk_ends),
        .in_last_i(part_final && chunk_last),
        .in_offset_i(queued[DenseBits+:32] + 32'(part_first)),
        .in_expected_i(queued[DenseBits+32+:32]),
        .out_valid_o(valid),
        .out_ready_i(ready),
        .out_data_o(data),
        .out_count_o(count),
        .out_ends_o(ends),
        .out_last_o(last),
        .packet_checked_o(packet_checked),
        .fault_o
    );

    assign busy_o = packets_q != 0;
    always_ff @(posedge clk_i) begin
      if ((in_valid_i && in_ready_o && in_last_i) != packet_checked) begin
        packets_q <= packet_checked ? packets_q - 1'b1 : packets_q + 1'b1;
      end
      if (!rst_ni) packets_q <= 0;
    end
  end else begin : gen_dense
    assign {valid, part_ready, data, count} = {part_valid, ready, part_data, part_count};
    assign {ends, last} = {MarksEnds && part_final && chunk_ends, part_final && chunk_last};
    assign {busy_o, fault_o} = '0;
  end

  nc_closer #(
      .Width(Width),
      .Lanes(Lanes),
      .Waits(Waits)
  ) u_closer (
      .clk_i,
      .rst_ni,
      .in_valid_i(valid),
      .in_ready_o(ready),
      .in_data_i (data),
      .in_count_i(count),
      .in_ends_i (ends),
      .in_last_i (last),
      .out_valid_o,
      .out_ready_i,
      .out_beat_o
  );
endmodule
