// Reverses each message's values from one RAM into another, slowly.
// verilator lint_off DECLFILENAME
module narrowcast_accelerator (
    input  logic clk_i,
    input  logic rst_ni,
    output logic fault_o,

    input  logic        in_values_full,
    input  logic [31:0] in_values_count,
    output logic [ 4:0] in_values_address,
    input  logic [ 9:0] in_values_data,
    output logic        in_values_release,

    input  logic        out_values_free,
    output logic        out_values_write,
    output logic [ 4:0] out_values_address,
    output logic [ 9:0] out_values_data,
    output logic        out_values_send,
    output logic [31:0] out_values_count
);
  logic [5:0] done_q;
  logic [3:0] wait_q;
  logic works;

  assign works = in_values_full && out_values_free;
  assign in_values_address = done_q[4:0];
  assign out_values_address = 5'(in_values_count - 1 - 32'(done_q));
  assign {out_values_write, out_values_data} = {&wait_q, in_values_data};
  assign {out_values_send, out_values_count} =
      {works && 32'(done_q) == in_values_count, in_values_count};
  assign {in_values_release, fault_o} = {out_values_send, 1'b0};

  always_ff @(posedge clk_i) begin
    if (works) {done_q, wait_q} <= {done_q, wait_q} + 1'b1;
    if (!rst_ni || out_values_send) {done_q, wait_q} <= '0;
  end
endmodule
