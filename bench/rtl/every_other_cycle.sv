// Passes a stream on with an initiation interval of 2.
module every_other_cycle #(
    parameter int Lanes = 1,
    parameter int DataBits = 8,
    // verilator lint_off UNUSED
    parameter int Seed = 0
    // verilator lint_on UNUSED
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                      in_valid_i,
    output logic                      in_ready_o,
    input  logic [DataBits+Lanes+1:0] in_beat_i,

    output logic                      out_valid_o,
    input  logic                      out_ready_i,
    output logic [DataBits+Lanes+1:0] out_beat_o
);
  logic rests_q;

  assign {out_valid_o, in_ready_o} = {in_valid_i && !rests_q, out_ready_i && !rests_q};
  assign out_beat_o = in_beat_i;

  always_ff @(posedge clk_i) rests_q <= rst_ni && out_valid_o && out_ready_i;
endmodule
