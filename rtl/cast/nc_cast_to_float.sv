// The exact form as a floating-point code, as encode_float() gives it. Takes four cycles.
//
// Above the format's lowest binade, a magnitude other than zero must have its top bit set.
module nc_cast_to_float #(
    parameter int Id = nc_cast_pkg::Float16,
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
  localparam int FieldBits = nc_cast_pkg::exponent_bits(Id);
  localparam int FractionBits = nc_cast_pkg::fraction_bits(Id);
  localparam int Specials = nc_cast_pkg::specials(Id);
  localparam int Bias = nc_cast_pkg::bias(Id);
  localparam int TopLog = nc_cast_pkg::max_log(Id);
  localparam int ToPlace = FractionBits - nc_cast_pkg::min_log(Id);
  localparam bit HasInfinity = Specials == nc_cast_pkg::SpecialsIeee;
  localparam bit HasNan = Specials != nc_cast_pkg::SpecialsNone;

  localparam logic [Width-1:0] Sign = Width'(1) << (Width - 1);
  localparam logic [Width-1:0] PastHighest =
      Sign - (Width'(HasInfinity) << FractionBits) - Width'(Specials == nc_cast_pkg::SpecialsFn);
  localparam logic [Width-1:0] Nan = PastHighest | Width'(HasInfinity) << (FractionBits - 1);

  int exponent;
  assign exponent = 32'(exponent_i);

  logic [FractionBits:0] kept;
  logic [FieldBits-1:0] early_field, field;
  logic half, rest, nan, infinite, negative, early_vast, vast;
  assign early_field = FieldBits'(exponent + (Base + Bias));
  assign early_vast = MaxLog > TopLog && exponent > TopLog - Base;

  nc_cast_aligner #(
      .MagnitudeBits(MagnitudeBits),
      .ExponentBits(ExponentBits),
      .Base(Base + ToPlace),
      .MinPlace(MinLog + ToPlace),
      .MaxPlace(MaxLog + ToPlace),
      .Ceiling(FractionBits),
      .KeptBits(FractionBits + 1)
  ) aligner (
      .clk_i,
      .enable_i,
      .exponent_i,
      .magnitude_i,
      .fill_i(1'b0),
      .kept_o(kept),
      .half_o(half),
      .rest_o(rest)
  );
  nc_cast_delay #(
      .Bits  (4 + FieldBits),
      .Cycles(2)
  ) flags (
      .clk_i,
      .enable_i,
      .data_i({nan_i, infinite_i, negative_i, early_vast, early_field}),
      .data_o({nan, infinite, negative, vast, field})
  );

  logic [Width-1:0] below, rounded_d, rounded_q, sign;
  logic normal, away, nan_q, infinite_q, negative_q, vast_q, too_large, fault;
  assign normal = kept[FractionBits];
  assign away = nc_cast_pkg::rounds_away(nc_cast_pkg::ApRndConv, negative, kept[0], half, rest);
  assign below = {1'b0, field & {FieldBits{normal}}, kept[FractionBits-1:0]};
  assign sign = negative_q ? Sign : '0;
  assign too_large = infinite_q || vast_q ||
      MaxLog >= TopLog && (rounded_q & PastHighest) == PastHighest || rounded_q[Width-1];
  assign fault = nan_q ? !HasNan :
      too_large && Overflow == nc_cast_pkg::OverflowError && !(infinite_q && HasInfinity);

  // A carry out of the fraction raises the exponent.
  nc_cast_increment #(.Bits(Width)) rounding (.word_i(below), .up_i(away), .word_o(rounded_d));

  always_ff @(posedge clk_i) begin
    if (enable_i) begin
      rounded_q <= rounded_d;
      {nan_q, infinite_q, negative_q, vast_q} <= {nan, infinite, negative, vast && normal};

      fault_o <= fault;
      if (fault) code_o <= '0;
      else if (nan_q) code_o <= Nan;
      else if (infinite_q && HasInfinity) code_o <= sign | PastHighest;
      else if (!too_large || Overflow == nc_cast_pkg::OverflowError) begin
        code_o <= Specials == nc_cast_pkg::SpecialsFnuz && rounded_q == '0 ? '0 : sign | rounded_q;
      end else if (Overflow == nc_cast_pkg::OverflowSaturate || !HasNan) begin
        code_o <= sign | (PastHighest - 1'b1);
      end else code_o <= HasInfinity ? sign | PastHighest : Nan;
    end
  end
endmodule
