// Keeps the first fault that any of several parts reports, from the next cycle on.
module nc_first_error #(
    parameter int Sources = 2
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic [40*Sources-1:0] faults_i,  // each is {status 8, byte offset 32}
    output logic [           7:0] error_o,
    output logic [          31:0] offset_o
);
  logic [39:0] fault;
  logic [Sources-1:0] faulty, first;

  always_comb begin
    for (int i = 0; i < Sources; i++) faulty[i] = faults_i[40*i+32+:8] != nc_pkg::Ok;
    first = faulty & -faulty;
    fault = 0;
    for (int i = 0; i < Sources; i++) fault |= first[i] ? faults_i[40*i+:40] : '0;
  end

  always_ff @(posedge clk_i) begin
    if (error_o == nc_pkg::Ok) {error_o, offset_o} <= fault;
    if (!rst_ni) {error_o, offset_o} <= '0;
  end
endmodule
