// The exact form as an integer or fixed-point code, as encode_linear() gives it. Takes four cycles.
module nc_cast_to_linear #(
    parameter int Id = nc_cast_pkg::Int32,
    parameter int Rounding = nc_cast_pkg::ApTrn,
    parameter int OverflowMode = nc_cast_pkg::ApChecked,
    parameter int Overflow = nc_cast_pkg::OverflowError,
    parameter bit IsInteger = 0,
    parameter bit IsTwos = 0,  // a negative value's magnitude_i is its two's complement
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
  localparam bit IsSigned = nc_cast_pkg::family(Id) == nc_cast_pkg::IdSigned;
  localparam bit IsNative = Overflow == nc_cast_pkg::OverflowNative;
  localparam bit IsStrict = Overflow == nc_cast_pkg::OverflowError;
  localparam int RoundingInEffect =
      !IsInteger ? Rounding : IsNative ? nc_cast_pkg::ApTrnZero : nc_cast_pkg::ApRndConv;
  localparam int Mode = OverflowMode != nc_cast_pkg::ApChecked || IsStrict ? OverflowMode :
      IsNative ? nc_cast_pkg::ApWrap : nc_cast_pkg::ApSat;
  localparam bit Wraps = Mode == nc_cast_pkg::ApWrap;
  localparam bit IsSymmetric = Mode == nc_cast_pkg::ApSatSym && IsSigned && Width > 1;
  localparam int ValueBits = IsSigned ? Width - 1 : Width;
  localparam logic [Width-1:0] Highest = {Width{1'b1}} >> IsSigned;
  localparam logic [Width-1:0] Lowest = ~Highest | Width'(IsSymmetric);

  // A leading one just past the code shows an overflow. Wrapping, or a magnitude that may have
  // leading zeros there, needs the shift to go on until all of it has left the code.
  localparam int FractionBits = nc_cast_pkg::fraction_bits(Id);
  localparam int Ceiling = Wraps || MinLog == MaxLog ? Width + MagnitudeBits - 1 : Width;
  localparam int KeptBits = nc_cast_pkg::clamp(MaxLog + FractionBits, Width - 1, Ceiling) + 1;
  localparam int StepsBits = KeptBits + 2;  // with a carry and a sign

  logic [KeptBits-1:0] kept;
  logic half, rest, nan, infinite, negative;

  nc_cast_aligner #(
      .MagnitudeBits(MagnitudeBits),
      .ExponentBits(ExponentBits),
      .Base(Base + FractionBits),
      .MinPlace(MinLog + FractionBits),
      .MaxPlace(MaxLog + FractionBits),
      .Ceiling(Ceiling),
      .KeptBits(KeptBits)
  ) aligner (
      .clk_i,
      .enable_i,
      .exponent_i,
      .magnitude_i,
      .fill_i(IsTwos && negative_i),
      .kept_o(kept),
      .half_o(half),
      .rest_o(rest)
  );
  nc_cast_delay #(
      .Bits  (3),
      .Cycles(2)
  ) flags (
      .clk_i,
      .enable_i,
      .data_i({nan_i, infinite_i, negative_i}),
      .data_o({nan, infinite, negative})
  );

  // One increment both rounds and negates, since -(kept + away) is ~kept + !away.
  logic [StepsBits-1:0] below, steps_d, steps_q;
  logic flipped, away, up;
  assign flipped = IsTwos && negative;
  assign below = {{2{negative}}, negative && !IsTwos ? ~kept : kept};
  assign away = nc_cast_pkg::rounds_away(
      RoundingInEffect, negative, kept[0] ^ flipped, half ^ (flipped && rest), rest);
  assign up = (away ^ negative) && (!IsTwos || half || rest);

  nc_cast_increment #(.Bits(StepsBits)) rounding (.word_i(below), .up_i(up), .word_o(steps_d));

  logic refused_q, infinite_q, negative_q, fits, fault;
  logic [StepsBits-1:0] spill;
  assign spill = (IsSigned && steps_q[StepsBits-1] ? ~steps_q : steps_q) >> ValueBits;
  assign fits = !infinite_q && spill == '0 && !(IsSymmetric && steps_q[Width-1:0] == ~Highest);
  assign fault = refused_q || Mode == nc_cast_pkg::ApChecked && !fits;

  always_ff @(posedge clk_i) begin
    if (enable_i) begin
      steps_q <= steps_d;
      refused_q <= nan || IsInteger && IsStrict && !infinite && (half || rest);
      {infinite_q, negative_q} <= {infinite, negative};

      fault_o <= fault;
      if (fault) code_o <= '0;
      else if (fits || Wraps && !infinite_q) code_o <= steps_q[Width-1:0];
      else if (Mode != nc_cast_pkg::ApSat && Mode != nc_cast_pkg::ApSatSym) code_o <= '0;
      else code_o <= negative_q ? Lowest : Highest;
    end
  end
endmodule
