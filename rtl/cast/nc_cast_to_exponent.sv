// The exact form as a float8_e8m0fnu code, as encode_exponent() gives it. Takes two cycles.
module nc_cast_to_exponent #(
    parameter int Overflow = nc_cast_pkg::OverflowError,
    parameter int ExponentBits = 8,
    parameter int Base = -127
) (
    input  logic                    clk_i,
    input  logic                    enable_i,
    input  logic                    nan_i,
    input  logic                    infinite_i,
    input  logic                    negative_i,
    input  logic [ExponentBits-1:0] exponent_i,
    input  logic [             1:0] magnitude_i,  // its top bits, with no leading zero
    output logic [             7:0] code_o,
    output logic                    fault_o
);
  localparam int Bias = 127;
  localparam logic [7:0] Highest = 254;
  localparam logic [7:0] Nan = 255;

  logic [ExponentBits:0] rounded_q;
  logic nan_q, infinite_q, positive_q, fits, fault;
  int rounded;
  assign rounded = 32'(rounded_q);
  assign fits = positive_q && !infinite_q && rounded <= Bias - Base;
  assign fault = !nan_q && !fits && Overflow == nc_cast_pkg::OverflowError;

  always_ff @(posedge clk_i) begin
    if (enable_i) begin
      rounded_q <= {1'b0, exponent_i} + (ExponentBits + 1)'(magnitude_i[0]);
      {nan_q, infinite_q} <= {nan_i, infinite_i};
      positive_q <= !negative_i && (magnitude_i[1] || infinite_i);

      fault_o <= fault;
      if (fault) code_o <= '0;
      else if (nan_q || !fits && Overflow == nc_cast_pkg::OverflowNative) code_o <= Nan;
      else if (!fits) code_o <= positive_q ? Highest : '0;
      else code_o <= rounded < -Bias - Base ? '0 : 8'(rounded + (Base + Bias));
    end
  end
endmodule
