// The exact form as a posit, as encode_posit() gives it. Takes five cycles.
//
// A magnitude other than zero must have its top bit set.
module nc_cast_to_posit #(
    parameter int Id = nc_cast_pkg::posit_id(16, 1),
    parameter int Overflow = nc_cast_pkg::OverflowError,
    parameter int MagnitudeBits = 24,
    parameter int ExponentBits = 8,
    parameter int Base = -127,
    parameter int MinLog = -126,
    parameter int MaxLog = 127,
    localparam int Width = nc_cast_pkg::width(Id)
) (
    input  logic                     clk_i,
    input  logic                     enable_i,
    input  logic                     nan_i,
    input  logic                     infinite_i,
    input  logic                     negative_i,
    input  logic [ ExponentBits-1:0] exponent_i,
    input  logic [MagnitudeBits-1:0] magnitude_i,
    output logic [        Width-1:0] code_o,
    output logic                     fault_o
);
  localparam int Es = nc_cast_pkg::exponent_bits(Id);
  localparam int Range = nc_cast_pkg::max_log(Id);
  localparam int LongestRun = nc_cast_pkg::larger(Width - 3, 0);  // after the regime's first bit
  localparam int RunBits = nc_cast_pkg::bits_for(LongestRun);
  localparam int TailBits = Es + MagnitudeBits - 1;
  localparam logic [Width-1:0] Nar = Width'(1) << (Width - 1);

  int exponent;
  assign exponent = 32'(exponent_i);

  logic [RunBits-1:0] regime_q;
  logic [TailBits-1:0] tail_q;
  logic ones_q, zero, tiny, huge, past_maxpos;
  assign zero = !magnitude_i[MagnitudeBits-1] && !infinite_i;
  assign tiny = MinLog < -Range && exponent < -Range - Base;
  assign huge = infinite_i || MaxLog >= Range && exponent >= Range - Base;
  assign past_maxpos = huge &&
      (infinite_i || exponent != Range - Base || magnitude_i[MagnitudeBits-2:0] != '0);

  always_ff @(posedge clk_i) begin
    if (enable_i) begin
      ones_q <= exponent >= -Base;
      {regime_q, tail_q} <= {(RunBits + Es)'(exponent + Base), magnitude_i[MagnitudeBits-2:0]};
    end
  end

  // The bit string is what rounds, not the value. Each further bit of the regime lowers its place.
  logic [Width-2:0] kept;
  logic half, rest;

  nc_cast_aligner #(
      .MagnitudeBits(2 + TailBits),
      .ExponentBits(RunBits),
      .Base(Width - 1 - (1 << RunBits)),
      .MinPlace(Width - 2 - LongestRun),
      .MaxPlace(Width - 2),
      .Ceiling(Width - 2),
      .KeptBits(Width - 1)
  ) aligner (
      .clk_i,
      .enable_i,
      .exponent_i(ones_q ? ~regime_q : regime_q),
      .magnitude_i({ones_q, !ones_q, tail_q}),
      .fill_i(ones_q),
      .kept_o(kept),
      .half_o(half),
      .rest_o(rest)
  );

  logic nar, fault, is_zero, is_minpos, is_maxpos, negative;

  nc_cast_delay #(
      .Bits  (6),
      .Cycles(3)
  ) flags (
      .clk_i,
      .enable_i,
      .data_i({
        nan_i || infinite_i && Overflow == nc_cast_pkg::OverflowNative,
        !nan_i && !zero && past_maxpos && Overflow == nc_cast_pkg::OverflowError,
        zero,
        tiny,
        huge,
        negative_i
      }),
      .data_o({nar, fault, is_zero, is_minpos, is_maxpos, negative})
  );

  logic [Width-1:0] unrounded, below_q;
  logic away, up_q, fault_q;
  assign unrounded = is_maxpos ? ~Nar : is_minpos ? Width'(1) : {1'b0, kept};
  assign away = !is_maxpos && !is_minpos &&
      nc_cast_pkg::rounds_away(nc_cast_pkg::ApRndConv, negative, kept[0], half, rest);

  always_ff @(posedge clk_i) begin
    if (enable_i) begin
      // One increment both rounds and negates.
      if (nar || fault || is_zero) {below_q, up_q} <= {nar ? Nar : Width'(0), 1'b0};
      else {below_q, up_q} <= negative ? ~{unrounded, away} : {unrounded, away};
      fault_q <= fault;

      code_o  <= below_q + Width'(up_q);
      fault_o <= fault_q;
    end
  end
endmodule
