// Stores a stream's packet, for an accelerator to read in any order.
//
// Once full_o is set, data_o is the word of Lanes values at the last cycle's address_i. A cycle of
// release_i lets the next packet in. A packet that is too long, or has a gap, is a fault.
module nc_ram_in #(
    parameter int Width = 8,
    parameter int Lanes = 4,
    parameter int Words = 32
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                       in_valid_i,
    output logic                       in_ready_o,
    // verilator lint_off UNUSED
    input  logic [Lanes*(Width+1)+1:0] in_beat_i,
    // verilator lint_on UNUSED

    output logic                     full_o,
    output logic [             31:0] count_o,    // values
    input  logic [$clog2(Words)-1:0] address_i,
    output logic [  Lanes*Width-1:0] data_o,
    input  logic                     release_i,

    output logic [39:0] fault_o
);
  logic [Lanes*Width-1:0] memory[Words];
  logic [$clog2(Words):0] write_q;
  logic [Lanes-1:0] mask;
  logic [$clog2(Lanes+1)-1:0] count, count_q;
  logic push, last, ended_q;

  assign mask = in_beat_i[Lanes*Width+:Lanes];
  assign last = in_beat_i[Lanes*(Width+1)+1];
  assign in_ready_o = !ended_q;
  assign push = in_valid_i && in_ready_o;

  nc_lane_count #(.Lanes(Lanes)) u_count (
      .mask_i (mask),
      .count_o(count)
  );

  always_ff @(posedge clk_i) begin
    if (push) memory[write_q[$clog2(Words)-1:0]] <= in_beat_i[Lanes*Width-1:0];
    data_o <= memory[address_i];
  end

  always_ff @(posedge clk_i) begin
    if (push) {write_q, ended_q} <= {write_q + 1'b1, last};
    count_q <= push ? count : '0;
    count_o <= count_o + 32'(count_q);
    full_o  <= ended_q;
    fault_o <= '0;
    if (push && !last && !mask[Lanes-1]) fault_o[39:32] <= nc_pkg::WrongCount;
    if (push && write_q == $bits(write_q)'(Words)) fault_o[39:32] <= nc_pkg::TooLongToHold;
    if (!rst_ni || (full_o && release_i)) begin
      {write_q, ended_q, count_q, count_o, full_o, fault_o} <= '0;
    end
  end
endmodule
