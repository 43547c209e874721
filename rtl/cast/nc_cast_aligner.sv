// Shifts a magnitude so that its top bit lands on bit exponent_i + Base of kept_o, or on bit
// Ceiling if that is lower. Says what fell below bit 0. Takes two cycles.
module nc_cast_aligner #(
    parameter int MagnitudeBits = 24,
    parameter int ExponentBits = 8,
    parameter int Base = 0,
    parameter int MinPlace = 0,  // the range of exponent_i + Base
    parameter int MaxPlace = 7,
    parameter int Ceiling = 7,
    parameter int KeptBits = 8  // more than the highest place
) (
    input  logic                     clk_i,
    input  logic                     enable_i,
    input  logic [ ExponentBits-1:0] exponent_i,
    input  logic [MagnitudeBits-1:0] magnitude_i,
    input  logic                     fill_i,       // the bits above the magnitude
    output logic [     KeptBits-1:0] kept_o,
    output logic                     half_o,       // the first bit below
    output logic                     rest_o        // any later one
);
  // From place -2 down, all of the magnitude is in the rest.
  localparam int Low = nc_cast_pkg::clamp(MinPlace, -2, Ceiling);
  localparam int High = nc_cast_pkg::clamp(MaxPlace, -2, Ceiling);
  localparam int ShiftBits = nc_cast_pkg::bits_for(High - Low);
  localparam int BelowBits = nc_cast_pkg::larger(2, MagnitudeBits - 1 - High);
  localparam int WordBits = 1 + KeptBits + BelowBits;

  int exponent;
  assign exponent = 32'(exponent_i);

  logic [ShiftBits-1:0] shift_q;
  logic signed [MagnitudeBits:0] filled_q;
  logic signed [WordBits-1:0] word;
  logic lost;

  // Long steps come first, so that each later one is only as wide as what can still be kept.
  always_comb begin
    word = WordBits'(filled_q) << (BelowBits + High + 1 - MagnitudeBits);
    lost = 0;
    for (int step = ShiftBits - 1; step >= 0; step--) begin
      if (High != Low && shift_q[step]) begin
        lost = lost || (word & ~({WordBits{1'b1}} << (1 << step))) != '0;
        word = word >>> (1 << step);
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (enable_i) begin
      if (MaxPlace > High && exponent > High - Base) shift_q <= '0;
      else if (MinPlace < Low && exponent < Low - Base) shift_q <= ShiftBits'(High - Low);
      else shift_q <= ShiftBits'(High - Base - exponent);
      filled_q <= {fill_i, magnitude_i};

      {kept_o, half_o} <= word[BelowBits-1+:KeptBits+1];
      rest_o <= lost || word[BelowBits-2:0] != '0;
    end
  end
endmodule
