// Joins ragged beats into full ones.
//
// A beat with in_flush_i sends out all that is left. The last beat of that has out_flush_o and the
// flush's side, and is empty only if nothing was left. Other beats are full, and have a side of 0.
//
// A beat a cycle, after two cycles; a flush that leaves more than a beat takes one more. The
// outputs and in_ready_o come straight from registers.
module nc_compactor #(
    parameter int Lanes    = 8,
    parameter int Width    = 8,
    parameter int SideBits = 1
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                       in_valid_i,
    output logic                       in_ready_o,
    input  logic [    Lanes*Width-1:0] in_data_i,
    input  logic [$clog2(Lanes+1)-1:0] in_count_i,
    input  logic                       in_flush_i,
    input  logic [       SideBits-1:0] in_side_i,

    output logic                       out_valid_o,
    input  logic                       out_ready_i,
    output logic [    Lanes*Width-1:0] out_data_o,
    output logic [$clog2(Lanes+1)-1:0] out_count_o,
    output logic                       out_flush_o,
    output logic [       SideBits-1:0] out_side_o
);
  if (Lanes < 1 || Width < 1 || SideBits < 1) begin : gen_bad_size
    $error("Lanes, Width and SideBits must be at least 1");
  end

  localparam int Bits = Lanes * Width;
  localparam int CountBits = $clog2(Lanes + 1);
  localparam int SumBits = CountBits + 1;
  localparam int FillBits = Lanes == 1 ? 1 : $clog2(Lanes);

  // As a beat enters: the lanes held before it, whether it fills a beat, and the lanes left then.
  logic [FillBits-1:0] fill_q, in_rest;
  logic [SumBits-1:0] surplus;
  logic in_fills;
  assign surplus = SumBits'(fill_q) + SumBits'(in_count_i) - SumBits'(Lanes);
  assign in_fills = !surplus[SumBits-1];
  assign in_rest = Lanes == 1 ? 0 : in_fills ? FillBits'(surplus) : fill_q + FillBits'(in_count_i);

  always_ff @(posedge clk_i) begin
    if (in_valid_i && in_ready_o) fill_q <= in_flush_i ? 0 : in_rest;
    if (!rst_ni) fill_q <= 0;
  end

  logic valid, ready, flush, fills;
  logic [Bits-1:0] data;
  logic [FillBits-1:0] fill, rest;
  logic [SideBits-1:0] side;

  nc_fifo #(
      .Bits (SideBits + 2 + 2 * FillBits + Bits),
      .Depth(0)
  ) slice (
      .clk_i,
      .rst_ni,
      .in_valid_i,
      .in_ready_o,
      .in_data_i  ({in_side_i, in_flush_i, in_fills, in_rest, fill_q, in_data_i}),
      .out_valid_o(valid),
      .out_ready_i(ready),
      .out_data_o ({side, flush, fills, rest, fill, data})
  );

  function automatic logic [Bits-1:0] rotated(input logic [Bits-1:0] lanes,
                                              input logic [FillBits-1:0] by);
    rotated = lanes;
    for (int step = 0; 2 ** step < Lanes; step++) begin
      rotated = by[step] ? rotated << (Width << step) | rotated >> (Bits - (Width << step))
                         : rotated;
    end
  endfunction

  // A flush that spills over sends a full beat, and then its tail: the same lanes with none held.
  logic is_tail_q, spills, out_free, is_full;
  logic [Bits-1:0] held_q;
  assign out_free = !out_valid_o || out_ready_i;
  assign is_full = fills && !is_tail_q;
  assign spills = flush && is_full && rest != 0;
  assign ready = out_free && !spills;

  always_ff @(posedge clk_i) begin
    if (valid && out_free) begin : merge
      logic [Bits-1:0] turned;
      logic [Lanes-1:0] is_new;
      turned = rotated(data, fill);
      is_new = {Lanes{1'b1}} << fill | {Lanes{is_tail_q}};
      for (int i = 0; i < Lanes; i++) begin
        out_data_o[i*Width+:Width] <= is_new[i] ? turned[i*Width+:Width] : held_q[i*Width+:Width];
        held_q[i*Width+:Width] <=
            is_new[i] || fills ? turned[i*Width+:Width] : held_q[i*Width+:Width];
      end
      out_count_o <= is_full ? CountBits'(Lanes) : CountBits'(rest);
      out_flush_o <= flush && !spills;
      out_side_o  <= flush && !spills ? side : 0;
      is_tail_q   <= spills;
    end
    if (out_free) out_valid_o <= valid && (fills || flush);
    if (!rst_ni) {is_tail_q, out_valid_o} <= 0;
  end
endmodule
