// Casts one value: decodes it, removes leading zeros and scales it if need be, and encodes it.
//
// A value a cycle while enable_i is set, after one cycle less than nc_cast_pkg::latency().
module nc_cast_lane #(
    parameter int FromId = nc_cast_pkg::Float32,
    parameter int ToId = nc_cast_pkg::Float16,
    parameter int Rounding = nc_cast_pkg::ApTrn,
    parameter int OverflowMode = nc_cast_pkg::ApChecked,
    parameter int Overflow = nc_cast_pkg::OverflowError,
    parameter bit IsInteger = 0,
    parameter int Scaling = nc_cast_pkg::Unscaled,  // needs a float at one end
    localparam int FromWidth = nc_cast_pkg::width(FromId),
    localparam int ToWidth = nc_cast_pkg::width(ToId)
) (
    input  logic                 clk_i,
    input  logic                 enable_i,
    input  logic [FromWidth-1:0] code_i,
    input  logic [          7:0] scale_i,   // E8M0
    output logic [  ToWidth-1:0] code_o,
    output logic                 fault_o
);
  localparam bit IsScaled = Scaling != nc_cast_pkg::Unscaled;
  localparam bit Normalises = nc_cast_pkg::normalises(FromId, ToId, Scaling);
  localparam int ScalerLatency = nc_cast_pkg::scaler_latency(FromId, ToId, Scaling);
  // Between two linear types, a negation at each end would only cost logic.
  localparam bit IsTwos = nc_cast_pkg::is_linear(FromId) && nc_cast_pkg::is_linear(ToId);
  localparam int MagnitudeBits = nc_cast_pkg::magnitude_bits(FromId);
  localparam int FromBase = nc_cast_pkg::base(FromId);
  localparam int FromExponentBits = nc_cast_pkg::bits_for(nc_cast_pkg::max_log(FromId) - FromBase);

  // To subtract a count or a scale, the exponent gains its complement and the base drops.
  localparam int ZerosBits = $clog2(MagnitudeBits);
  localparam int Base = FromBase - (Normalises ? (1 << ZerosBits) - 1 : 0) -
      (Scaling == nc_cast_pkg::Divide ? 128 : IsScaled ? 127 : 0);
  localparam int MinLog =
      nc_cast_pkg::min_log(FromId) - (Normalises ? MagnitudeBits - 1 : 0) - (IsScaled ? 127 : 0);
  localparam int MaxLog = nc_cast_pkg::max_log(FromId) + (IsScaled ? 127 : 0);
  localparam int ExponentBits = nc_cast_pkg::bits_for(MaxLog - Base);

  logic from_nan, from_infinite, from_negative, nan, infinite, negative;
  logic [FromExponentBits-1:0] from_exponent;
  logic [ExponentBits-1:0] exponent;
  logic [MagnitudeBits-1:0] from_magnitude, magnitude;

  nc_cast_decoder #(
      .Id(FromId),
      .KeepsTwos(IsTwos)
  ) decoder (
      .clk_i,
      .enable_i,
      .code_i,
      .nan_o(from_nan),
      .infinite_o(from_infinite),
      .negative_o(from_negative),
      .exponent_o(from_exponent),
      .magnitude_o(from_magnitude)
  );

  if (ScalerLatency == 0) begin : gen_direct
    logic [7:0] unused_scale;
    assign unused_scale = scale_i;
    assign {nan, infinite, negative} = {from_nan, from_infinite, from_negative};
    assign {exponent, magnitude} = {from_exponent, from_magnitude};
  end else begin : gen_scaler
    logic [7:0] scale;
    logic [ExponentBits-1:0] gain, scaled;
    assign gain = IsScaled ? ExponentBits'({Scaling == nc_cast_pkg::Divide ? ~scale : scale}) : '0;

    nc_cast_delay #(
        .Bits  (8),
        .Cycles(nc_cast_pkg::decoder_latency(FromId))
    ) scale_delay (
        .clk_i,
        .enable_i,
        .data_i(scale_i),
        .data_o(scale)
    );
    nc_cast_delay #(
        .Bits  (3),
        .Cycles(ScalerLatency)
    ) flags (
        .clk_i,
        .enable_i,
        .data_i({from_nan || IsScaled && &scale, from_infinite, from_negative}),
        .data_o({nan, infinite, negative})
    );
    assign scaled = ExponentBits'(from_exponent) + gain;

    if (Normalises) begin : gen_normalise
      logic [MagnitudeBits-1:0] shifted;
      logic [ZerosBits-1:0] zeros;
      logic [ExponentBits-1:0] early_q, late_q;

      nc_cast_run #(
          .Bits(MagnitudeBits),
          .CountBits(ZerosBits)
      ) leading_zeros (
          .clk_i,
          .enable_i,
          .ones_i (1'b0),
          .word_i (from_magnitude),
          .word_o (shifted),
          .count_o(zeros)
      );

      always_ff @(posedge clk_i) begin
        if (enable_i) begin
          {late_q, early_q} <= {early_q, scaled};
          exponent <= late_q + ExponentBits'({~zeros});
          magnitude <= shifted;
        end
      end
    end else begin : gen_scale_only
      always_ff @(posedge clk_i) if (enable_i) {exponent, magnitude} <= {scaled, from_magnitude};
    end
  end

  if (nc_cast_pkg::is_linear(ToId)) begin : gen_linear
    nc_cast_to_linear #(
        .Id(ToId),
        .Rounding(Rounding),
        .OverflowMode(OverflowMode),
        .Overflow(Overflow),
        .IsInteger(IsInteger),
        .IsTwos(IsTwos),
        .MagnitudeBits(MagnitudeBits),
        .ExponentBits(ExponentBits),
        .Base(Base),
        .MinLog(MinLog),
        .MaxLog(MaxLog)
    ) encoder (
        .clk_i,
        .enable_i,
        .nan_i(nan),
        .infinite_i(infinite),
        .negative_i(negative),
        .exponent_i(exponent),
        .magnitude_i(magnitude),
        .code_o,
        .fault_o
    );
  end else if (nc_cast_pkg::family(ToId) == nc_cast_pkg::IdFloat) begin : gen_float
    nc_cast_to_float #(
        .Id(ToId),
        .Overflow(Overflow),
        .MagnitudeBits(MagnitudeBits),
        .ExponentBits(ExponentBits),
        .Base(Base),
        .MinLog(MinLog),
        .MaxLog(MaxLog)
    ) encoder (
        .clk_i,
        .enable_i,
        .nan_i(nan),
        .infinite_i(infinite),
        .negative_i(negative),
        .exponent_i(exponent),
        .magnitude_i(magnitude),
        .code_o,
        .fault_o
    );
  end else if (nc_cast_pkg::family(ToId) == nc_cast_pkg::IdPosit) begin : gen_posit
    nc_cast_to_posit #(
        .Id(ToId),
        .Overflow(Overflow),
        .MagnitudeBits(MagnitudeBits),
        .ExponentBits(ExponentBits),
        .Base(Base),
        .MinLog(MinLog),
        .MaxLog(MaxLog)
    ) encoder (
        .clk_i,
        .enable_i,
        .nan_i(nan),
        .infinite_i(infinite),
        .negative_i(negative),
        .exponent_i(exponent),
        .magnitude_i(magnitude),
        .code_o,
        .fault_o
    );
  end else begin : gen_exponent
    logic [MagnitudeBits-1:0] unused_magnitude;
    assign unused_magnitude = magnitude;

    nc_cast_to_exponent #(
        .Overflow(Overflow),
        .ExponentBits(ExponentBits),
        .Base(Base)
    ) encoder (
        .clk_i,
        .enable_i,
        .nan_i(nan),
        .infinite_i(infinite),
        .negative_i(negative),
        .exponent_i(exponent),
        .magnitude_i(magnitude[MagnitudeBits-1-:2]),
        .code_o,
        .fault_o
    );
  end
endmodule
