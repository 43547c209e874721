// Joins a field's beats into chunks of up to Beats, as dense bytes. A beat a cycle, after two.
//
// A chunk ends early with a beat that is not full. If that leaves it within a byte it is `ragged`,
// and padded with zeros.
module nc_gatherer #(
    parameter int Width = 5,
    parameter int Lanes = 8,
    parameter int Beats = 2
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                       in_valid_i,
    output logic                       in_ready_o,
    input  logic [    Lanes*Width-1:0] in_data_i,
    input  logic [$clog2(Lanes+1)-1:0] in_count_i,
    input  logic                       in_is_full_i,
    input  logic [                1:0] in_marks_i,    // either ends the chunk too

    output logic                                     out_valid_o,
    input  logic                                     out_ready_i,
    output logic [            Beats*Lanes*Width-1:0] out_data_o,
    output logic [        $clog2(Beats*Lanes+1)-1:0] out_count_o,
    output logic [$clog2(Beats*Lanes*Width/8+1)-1:0] out_bytes_o,
    output logic                                     out_ragged_o,
    output logic [                              1:0] out_marks_o
);
  localparam int CountBits = $clog2(Beats * Lanes + 1);
  localparam int BytesBits = $clog2(Beats * Lanes * Width / 8 + 1);

  logic [Beats*Lanes*Width-1:0] data_q;
  logic [Beats-1:0] slot_q;  // one-hot
  logic [CountBits-1:0] first_q, count_q;
  logic [BytesBits+2:0] bits;
  logic [1:0] marks_q;
  logic is_whole_q, is_final, advances;

  assign advances = !out_valid_o || out_ready_i;
  assign in_ready_o = advances;
  assign is_final = slot_q[Beats-1] || !in_is_full_i || in_marks_i != 0;
  assign bits = (BytesBits + 3)'(count_q) * (BytesBits + 3)'(Width);

  always_ff @(posedge clk_i) begin
    if (advances) begin
      for (int i = 0; i < Beats; i++) begin
        if (slot_q[i]) data_q[i*Lanes*Width+:Lanes*Width] <= in_data_i;
      end
      {count_q, marks_q} <= {first_q + CountBits'(in_count_i), in_marks_i};
      is_whole_q <= in_valid_i && is_final;
      if (in_valid_i) begin
        slot_q  <= is_final ? 1 : slot_q << 1;
        first_q <= is_final ? '0 : first_q + CountBits'(Lanes);
      end

      {out_valid_o, out_count_o, out_marks_o} <= {is_whole_q, count_q, marks_q};
      {out_bytes_o, out_ragged_o} <=
          {bits[3+:BytesBits] + BytesBits'(bits[2:0] != 0), bits[2:0] != 0};
    end
    if (!rst_ni) {out_valid_o, is_whole_q, first_q, slot_q} <= 1;
  end

  // Only a lane that starts within a byte can be padding. Its registers' own reset clears it.
  always_ff @(posedge clk_i) begin
    if (advances) begin
      for (int i = 0; i < Beats * Lanes; i++) begin
        out_data_o[i*Width+:Width] <=
            i * Width % 8 != 0 && count_q <= CountBits'(i) ? '0 : data_q[i*Width+:Width];
      end
    end
  end
endmodule
