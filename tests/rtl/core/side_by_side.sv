// Reads three arrays and writes two, all in step, after a number that comes last in the message.
// The count of beats comes first in the output, and is known last.
// verilator lint_off DECLFILENAME
// verilator lint_off UNUSED
module narrowcast_accelerator (
    input  logic clk_i,
    input  logic rst_ni,
    output logic fault_o,

    input  logic         in_a_tvalid, in_b_tvalid, in_c_tvalid, in_bias_tvalid,
    output logic         in_a_tready, in_b_tready, in_c_tready, in_bias_tready,
    input  logic [127:0] in_a_tdata, in_b_tdata, in_c_tdata,
    input  logic [  4:0] in_a_tuser, in_b_tuser, in_c_tuser,
    input  logic [ 31:0] in_bias_tdata,
    input  logic [  1:0] in_bias_tuser,
    input  logic         in_a_tlast, in_b_tlast, in_c_tlast, in_bias_tlast,

    output logic         out_beats_tvalid, out_sum_tvalid, out_c_tvalid,
    input  logic         out_beats_tready, out_sum_tready, out_c_tready,
    output logic [ 31:0] out_beats_tdata,
    output logic [  1:0] out_beats_tuser,
    output logic [127:0] out_sum_tdata, out_c_tdata,
    output logic [  4:0] out_sum_tuser, out_c_tuser,
    output logic         out_beats_tlast, out_sum_tlast, out_c_tlast
);
  logic steps;
  assign steps = in_a_tvalid && in_b_tvalid && in_c_tvalid && in_bias_tvalid && !out_sum_tvalid &&
      !out_c_tvalid;
  assign {in_a_tready, in_b_tready, in_c_tready, in_bias_tready} =
      {{3{steps}}, steps && in_a_tlast};
  assign {out_c_tuser, out_c_tlast} = {out_sum_tuser, out_sum_tlast};
  assign {out_beats_tuser, out_beats_tlast} = 3'b011;
  assign fault_o = steps && ({in_a_tuser, in_a_tlast} != {in_b_tuser, in_b_tlast} ||
      {in_a_tuser, in_a_tlast} != {in_c_tuser, in_c_tlast});

  always_ff @(posedge clk_i) begin
    if (out_sum_tready) out_sum_tvalid <= 0;
    if (out_c_tready) out_c_tvalid <= 0;
    if (out_beats_tready) out_beats_tvalid <= 0;
    if (steps) begin
      for (int i = 0; i < 128; i += 32) begin
        out_sum_tdata[i+:32] <= in_a_tdata[i+:32] + in_b_tdata[i+:32] + in_bias_tdata;
      end
      {out_c_tdata, out_sum_tuser, out_sum_tlast} <= {in_c_tdata, in_a_tuser, in_a_tlast};
      {out_sum_tvalid, out_c_tvalid, out_beats_tvalid} <= {2'b11, in_a_tlast};
      out_beats_tdata <= out_beats_tdata + 1;
    end
    if (!rst_ni) {out_sum_tvalid, out_c_tvalid, out_beats_tvalid, out_beats_tdata} <= '0;
  end
endmodule
