// Moves the slots that a mask keeps to the low end, in order: an inverse butterfly of radix four.
//
// With fewer Columns than Slots it stops early. The result is then a table whose column n mod
// Columns has item n, below the earlier items of that column but perhaps after gaps.
//
// It is a piece of its parent's pipeline, and steps when advance_i is set. A beat's mask comes and
// goes one step before its data and side, so that every switch is set from a register and costs one
// LUT a bit. A beat a step; the data takes ceil(log4(Columns)) steps, and at least one.
module nc_gather #(
    parameter  int Slots    = 16,
    parameter  int Columns  = Slots,  // or a power of four below it
    parameter  int Bits     = 8,
    parameter  int SideBits = 1,
    localparam int Cells    = (Slots + Columns - 1) / Columns * Columns
) (
    input logic clk_i,
    input logic rst_ni,
    input logic advance_i,

    input logic             early_valid_i,
    input logic [Slots-1:0] early_keep_i,

    input logic [Slots*Bits-1:0] data_i,
    input logic [  SideBits-1:0] side_i,

    output logic [Cells-1:0] early_keep_o,

    output logic                         valid_o,
    output logic [       Cells*Bits-1:0] data_o,
    output logic [$clog2(Columns+1)-1:0] count_o,  // if it stops early, only right mod Columns
    output logic [         SideBits-1:0] side_o
);
  localparam int Stages = Columns == 1 ? 1 : ($clog2(Columns) + 1) / 2;
  localparam int CountBits = $clog2(Columns + 1);

  if (Columns > Slots || (Columns < Slots && Columns != 4 ** Stages)) begin : gen_bad_columns
    $error("Columns must be Slots, or a power of four from 4 up to it");
  end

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
    localparam int OutSlots = i == Stages - 1 ? Cells : (Slots + Block - 1) / Block * Block;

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

  // Only a full row of 4 ** Stages has a bit above the digits.
  logic is_full_q;
  always_ff @(posedge clk_i) if (advance_i) is_full_q <= early_keep_o[Columns-1];

  assign early_keep_o = gen_stage[Stages-1].keep_q;
  assign data_o = gen_stage[Stages-1].data_q;
  assign side_o = gen_stage[Stages-1].side_q;
  assign count_o = CountBits'({is_full_q, gen_stage[Stages-1].count_q});
endmodule
