// Moves the slots that a mask keeps to the low end, in order: an inverse butterfly of radix four.
//
// It is a piece of its parent's pipeline, and steps when advance_i is set. A beat's mask comes one
// step before its data and side, so that every switch is set from a register and costs one LUT a
// bit. A beat a step; the data takes ceil(log4(Slots)) steps, and at least one.
module nc_gather #(
    parameter int Slots    = 16,
    parameter int Bits     = 8,
    parameter int SideBits = 1
) (
    input logic clk_i,
    input logic rst_ni,
    input logic advance_i,

    input logic             early_valid_i,
    input logic [Slots-1:0] early_keep_i,

    input logic [Slots*Bits-1:0] data_i,
    input logic [  SideBits-1:0] side_i,

    output logic                       valid_o,
    output logic [     Slots*Bits-1:0] data_o,
    output logic [$clog2(Slots+1)-1:0] count_o,
    output logic [          Slots-1:0] keep_o,   // count_o ones
    output logic [       SideBits-1:0] side_o
);
  localparam int Stages = Slots == 1 ? 1 : ($clog2(Slots) + 1) / 2;
  localparam int CountBits = $clog2(Slots + 1);

  logic [Stages:0] valid_q;
  logic [Stages+1:0] valid;  // of the mask before each stage, and so of the data before the last
  assign valid = {valid_q, early_valid_i};
  assign valid_o = valid[Stages+1];

  always_ff @(posedge clk_i) begin
    if (advance_i) valid_q <= valid[Stages:0];
    if (!rst_ni) valid_q <= 0;
  end

  for (genvar i = 0; i < Stages; i++) begin : gen_stage
    localparam int Stride = 4 ** i;
    localparam int Block = 4 * Stride;
    localparam int InSlots = (Slots + Stride - 1) / Stride * Stride;
    localparam int OutSlots = i == Stages - 1 ? Slots : (Slots + Block - 1) / Block * Block;

    logic [InSlots-1:0] keep;
    logic [OutSlots-1:0] keep_q;
    logic [InSlots*Bits-1:0] data;
    logic [OutSlots*Bits-1:0] data_q;
    logic [SideBits-1:0] side, side_q;
    logic [2*i+1:0] count, count_q;
    logic [1:0] digit;

    if (i == 0) begin : gen_first
      assign keep  = early_keep_i;
      assign data  = data_i;
      assign side  = side_i;
      assign count = digit;
    end else begin : gen_later
      assign keep  = gen_stage[i-1].keep_q;
      assign data  = gen_stage[i-1].data_q;
      assign side  = gen_stage[i-1].side_q;
      assign count = {digit, gen_stage[i-1].count_q};
    end

    nc_gather_stage #(
        .InSlots (InSlots),
        .OutSlots(OutSlots),
        .Stride  (Stride),
        .Bits    (Bits)
    ) stage (
        .clk_i,
        .plan_i (advance_i && valid[i]),
        .keep_i (keep),
        .keep_o (keep_q),
        .digit_o(digit),
        .move_i (advance_i && valid[i+1]),
        .data_i (data),
        .data_o (data_q)
    );

    always_ff @(posedge clk_i) if (advance_i) {side_q, count_q} <= {side, count};
  end

  always_ff @(posedge clk_i) if (advance_i) keep_o <= gen_stage[Stages-1].keep_q;

  assign data_o  = gen_stage[Stages-1].data_q;
  assign side_o  = gen_stage[Stages-1].side_q;
  // Only a full beat of 4 ** Stages slots has a bit above the digits.
  assign count_o = CountBits'({keep_o[Slots-1], gen_stage[Stages-1].count_q});
endmodule
