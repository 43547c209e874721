// Gives the fields of one message their turns, by rising number.
//
// A field whose FIFO is full goes first while the field before it has nothing to write. So a
// kernel can write several arrays side by side, and their pieces interleave.
module nc_scheduler #(
    parameter int Fields = 2
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic start_i,
    output logic is_idle_o,

    output logic [Fields-1:0] grant_o,
    output logic              yield_o,
    input  logic [Fields-1:0] offers_i,
    input  logic [Fields-1:0] urgent_i,
    input  logic [Fields-1:0] pause_i,
    input  logic [Fields-1:0] done_i
);
  function automatic logic [Fields-1:0] lowest(input logic [Fields-1:0] bits);
    lowest = bits & -bits;
  endfunction

  logic [Fields-1:0] open_q, wanted_q, others, rest;

  assign rest = open_q & ~grant_o;
  assign others = wanted_q & rest;
  assign yield_o = others != 0;

  always_ff @(posedge clk_i) begin
    wanted_q <= (lowest(open_q) & offers_i) | urgent_i;
    if (pause_i != 0 && yield_o) grant_o <= lowest(others);
    if (done_i != 0) {open_q, grant_o, is_idle_o} <= {rest, lowest(rest), rest == 0};
    if (start_i) {open_q, grant_o, is_idle_o} <= {{Fields{1'b1}}, Fields'(1), 1'b0};
    if (!rst_ni) {open_q, grant_o, is_idle_o} <= 1;
  end
endmodule
