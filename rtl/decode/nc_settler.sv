// Says that all the input is checked, once its faults have had the time to reach the core's port.
module nc_settler (
    input logic clk_i,
    input logic rst_ni,

    input  logic done_i,
    output logic settled_o
);
  logic [3:0] waited_q;
  assign settled_o = waited_q[3];

  always_ff @(posedge clk_i) begin
    if (!settled_o) waited_q <= done_i ? waited_q + 1'b1 : '0;
    if (!rst_ni) waited_q <= 0;
  end
endmodule
