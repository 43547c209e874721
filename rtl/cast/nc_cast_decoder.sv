// A code of any format as the exact form of nc_cast_pkg. Takes decoder_latency(Id) cycles.
module nc_cast_decoder #(
    parameter int Id = nc_cast_pkg::Float32,
    parameter bit KeepsTwos = 0,  // a negative integer or fixed-point code stays two's complement
    localparam int Width = nc_cast_pkg::width(Id),
    localparam int MagnitudeBits = nc_cast_pkg::magnitude_bits(Id),
    localparam int ExponentBits =
        nc_cast_pkg::bits_for(nc_cast_pkg::max_log(Id) - nc_cast_pkg::base(Id))
) (
    input  logic                     clk_i,
    input  logic                     enable_i,
    input  logic [        Width-1:0] code_i,
    output logic                     nan_o,
    output logic                     infinite_o,
    output logic                     negative_o,
    output logic [ ExponentBits-1:0] exponent_o,
    output logic [MagnitudeBits-1:0] magnitude_o
);
  localparam int Family = nc_cast_pkg::family(Id);

  logic nan, infinite, negative;
  assign negative = code_i[Width-1] && Family != nc_cast_pkg::IdUnsigned &&
      Family != nc_cast_pkg::IdExponent;

  nc_cast_delay #(
      .Bits  (3),
      .Cycles(nc_cast_pkg::decoder_latency(Id))
  ) flags (
      .clk_i,
      .enable_i,
      .data_i({nan, infinite, negative}),
      .data_o({nan_o, infinite_o, negative_o})
  );

  if (Family == nc_cast_pkg::IdFloat) begin : gen_float
    localparam int Specials = nc_cast_pkg::specials(Id);

    logic [ExponentBits-1:0] field;
    logic [MagnitudeBits-2:0] fraction;
    assign {field, fraction} = code_i[Width-2:0];
    assign infinite = Specials == nc_cast_pkg::SpecialsIeee && &field && fraction == '0;
    assign nan = Specials == nc_cast_pkg::SpecialsIeee && &field && fraction != '0 ||
        Specials == nc_cast_pkg::SpecialsFn && &field && &fraction ||
        Specials == nc_cast_pkg::SpecialsFnuz && negative && field == '0 && fraction == '0;

    always_ff @(posedge clk_i) begin
      if (enable_i) begin
        exponent_o  <= field | ExponentBits'(field == '0);
        magnitude_o <= {field != '0, fraction};
      end
    end
  end else if (Family == nc_cast_pkg::IdExponent) begin : gen_exponent
    assign {nan, infinite, magnitude_o} = {&code_i, 3'b010};

    always_ff @(posedge clk_i) if (enable_i) exponent_o <= code_i;
  end else if (Family == nc_cast_pkg::IdPosit) begin : gen_posit
    localparam int BodyBits = nc_cast_pkg::posit_body_bits(Id);
    localparam int RunBits = nc_cast_pkg::bits_for(BodyBits);

    logic [Width-2:0] bits;
    logic [BodyBits-1:0] body_q, tail;
    logic [RunBits-1:0] run;
    logic ones_q, ones;
    assign bits = negative ? -code_i[Width-2:0] : code_i[Width-2:0];
    assign {nan, infinite} = {negative && code_i[Width-2:0] == '0, 1'b0};

    always_ff @(posedge clk_i) begin
      if (enable_i) {ones_q, body_q} <= (BodyBits + 1)'(bits) << (BodyBits + 2 - Width);
    end

    nc_cast_run #(
        .Bits(BodyBits),
        .CountBits(RunBits)
    ) regime (
        .clk_i,
        .enable_i,
        .ones_i (ones_q),
        .word_i (body_q),
        .word_o (tail),
        .count_o(run)
    );
    nc_cast_delay #(.Cycles(2)) regime_sign (.clk_i, .enable_i, .data_i(ones_q), .data_o(ones));

    // The tail starts with the bit that ended the run. Only zero has a run of zeros with no end.
    assign {exponent_o, magnitude_o[MagnitudeBits-2:0]} =
        {ones, ones ? run : ~run, tail[BodyBits-2:0]};
    assign magnitude_o[MagnitudeBits-1] = ones || tail[BodyBits-1];
  end else begin : gen_linear
    logic [Width-1:0] steps;
    logic negates;
    assign negates = negative && !KeepsTwos;
    assign {nan, infinite, exponent_o} = '0;

    nc_cast_increment #(
        .Bits(Width)
    ) negation (
        .word_i(negates ? ~code_i : code_i),
        .up_i  (negates),
        .word_o(steps)
    );

    always_ff @(posedge clk_i) begin
      if (enable_i) magnitude_o <= MagnitudeBits'(steps) << (MagnitudeBits - Width);
    end
  end
endmodule
