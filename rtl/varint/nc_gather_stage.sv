// One stage of nc_gather: a row of switches, each with four inputs and four outputs.
//
// The slots are a table with Stride columns. A switch takes four rows of one column, and puts the
// kept item that has n others above it in that column into its row n mod 4. Read as a table with
// 4 * Stride columns, the result has the items of each column in order again.
//
// plan_i sets the switches from keep_i, and a later move_i sends data_i through them.
module nc_gather_stage #(
    parameter int InSlots  = 4,  // a multiple of Stride
    parameter int OutSlots = 4,
    parameter int Stride   = 1,  // a power of four
    parameter int Bits     = 8
) (
    input logic clk_i,

    input  logic                plan_i,
    input  logic [ InSlots-1:0] keep_i,
    output logic [OutSlots-1:0] keep_o,
    output logic [         1:0] digit_o,  // the number of items, over Stride, mod 4

    input  logic                     move_i,
    input  logic [ InSlots*Bits-1:0] data_i,
    output logic [OutSlots*Bits-1:0] data_o
);
  localparam int Block = 4 * Stride;
  localparam int Switches = (InSlots + Block - 1) / Block * Stride;
  localparam int Slots = 4 * Switches;

  // Switch s has the slots s + s / Stride * 3 * Stride + row * Stride. Yosys wants such indices
  // spelled out from loop variables, or it builds a shifter for each.

  // For each switch, the items of its column up to its last row, mod 4: a Sklansky scan.
  function automatic logic [2*Switches-1:0] running_counts(input logic [Slots-1:0] keep);
    logic [1:0] sum, other;
    for (int s = 0; s < Switches; s++) begin
      sum = 0;
      for (int row = 0; row < 4; row++) begin
        sum = sum ^ ({sum[0], 1'b1} & {2{keep[s+(s/Stride*3+row)*Stride]}});
      end
      running_counts[2*s+:2] = sum;
    end
    for (int span = Stride; span < Switches; span = 2 * span) begin
      for (int s = span; s < Switches; s = (s + 1) | span) begin
        sum = running_counts[2*s+:2];
        other = running_counts[2*((s&-span)-Stride+s%Stride)+:2];
        running_counts[2*s+:2] = sum ^ other ^ {sum[0] & other[0], 1'b0};
      end
    end
  endfunction

  // The digit, then three bits for each output: it is taken; its source row is odd; is 2 or 3.
  function automatic logic [3*Slots+1:0] plan(input logic [Slots-1:0] keep);
    logic [2*(Switches+Stride)-1:0] above;
    logic [Slots-1:0] taken, odd, far;
    logic [15:0] goes_to;  // one-hot for each input
    logic [3:0] free;
    above = {running_counts(keep), (2 * Stride)'(0)};
    for (int s = 0; s < Switches; s++) begin
      free = 4'b1 << above[2*s+:2];
      for (int row = 0; row < 4; row++) begin
        goes_to[4*row+:4] = free & {4{keep[s+(s/Stride*3+row)*Stride]}};
        free = keep[s+(s/Stride*3+row)*Stride] ? {free[2:0], free[3]} : free;
      end
      for (int row = 0; row < 4; row++) begin
        far[s+(s/Stride*3+row)*Stride] = !(goes_to[row] | goes_to[4+row]);
        odd[s+(s/Stride*3+row)*Stride] = !(goes_to[row] | goes_to[8+row]);
        taken[s+(s/Stride*3+row)*Stride] =
            goes_to[row] | goes_to[4+row] | goes_to[8+row] | goes_to[12+row];
      end
    end
    plan = {above[2*(Switches+Stride-1)+:2], taken, odd, far};
  endfunction

  // verilator lint_off UNUSEDSIGNAL
  logic [Slots-1:0] taken_q, odd_q, far_q;  // the last stage has more than it needs
  // verilator lint_on UNUSEDSIGNAL
  assign keep_o = taken_q[OutSlots-1:0];

  function automatic logic [OutSlots*Bits-1:0] move(input logic [InSlots*Bits-1:0] given);
    logic [Slots*Bits-1:0] rows;
    // Missing rows repeat the last one, which lets synthesis drop their part of each switch.
    rows[InSlots*Bits-1:0] = given;
    for (int i = InSlots; i < Slots; i++) rows[i*Bits+:Bits] = rows[(i-Stride)*Bits+:Bits];
    for (int i = 0; i < OutSlots; i++) begin
      move[i*Bits+:Bits] = far_q[i]
          ? (odd_q[i] ? rows[(i&~(3*Stride)|3*Stride)*Bits+:Bits]
                      : rows[(i&~(3*Stride)|2*Stride)*Bits+:Bits])
          : (odd_q[i] ? rows[(i&~(3*Stride)|Stride)*Bits+:Bits]
                      : rows[(i&~(3*Stride))*Bits+:Bits]);
    end
  endfunction

  always_ff @(posedge clk_i) begin
    if (plan_i) {digit_o, taken_q, odd_q, far_q} <= plan(Slots'(keep_i));
    if (move_i) data_o <= move(data_i);
  end
endmodule
