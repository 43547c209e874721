// Delays its input by Cycles cycles in which enable_i is set.
module nc_cast_delay #(
    parameter int Bits   = 1,
    parameter int Cycles = 1   // at least 1
) (
    input  logic            clk_i,
    input  logic            enable_i,
    input  logic [Bits-1:0] data_i,
    output logic [Bits-1:0] data_o
);
  logic [Cycles*Bits-1:0] stages_q, stages_d;
  assign {data_o, stages_d} = {stages_q, data_i};

  always_ff @(posedge clk_i) if (enable_i) stages_q <= stages_d;
endmodule
