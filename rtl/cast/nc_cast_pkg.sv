// The parameters of the casting units, and what follows from a format's id.
//
// A cast passes through an exact form, as number/convert.h does. Beside flags for NaN, infinity and
// the sign, it has a magnitude of MagnitudeBits, whose top bit is worth 2^(exponent + Base). For a
// finite value other than zero, exponent + Base lies from MinLog to MaxLog. These are parameters,
// so an encoder is built only for the values that can reach it.
package nc_cast_pkg;
  // verilator lint_off UNUSEDPARAM

  // Rounding, OverflowMode, Overflow and Specials have the numbers of number/format.h.
  localparam int ApTrn = 0;
  localparam int ApTrnZero = 1;
  localparam int ApRnd = 2;
  localparam int ApRndMinInf = 3;
  localparam int ApRndZero = 4;
  localparam int ApRndInf = 5;
  localparam int ApRndConv = 6;

  localparam int ApChecked = 0;
  localparam int ApWrap = 1;
  localparam int ApSat = 2;
  localparam int ApSatZero = 3;
  localparam int ApSatSym = 4;

  localparam int OverflowError = 0;
  localparam int OverflowSaturate = 1;
  localparam int OverflowNative = 2;

  localparam int SpecialsIeee = 0;
  localparam int SpecialsFn = 1;
  localparam int SpecialsFnuz = 2;
  localparam int SpecialsNone = 3;

  // The families of number/format_id.h.
  localparam int IdUnsigned = 1;
  localparam int IdSigned = 2;
  localparam int IdFloat = 3;
  localparam int IdExponent = 4;
  localparam int IdPosit = 5;

  // What a cast does with an E8M0 scale.
  localparam int Unscaled = 0;
  localparam int Multiply = 1;
  localparam int Divide = 2;

  localparam int MxBlock = 32;

  function automatic int make_id(input int id_family, input int bits, input int detail);
    make_id = id_family | (bits - 1) << 3 | detail << 14;
  endfunction

  function automatic int fixed_id(input int bits, input int integer_bits, input bit has_sign);
    fixed_id = make_id(has_sign ? IdSigned : IdUnsigned, bits,
                       (bits - integer_bits) << 1 ^ (bits < integer_bits ? -1 : 0));
  endfunction

  function automatic int float_id(input int exponent, input int mantissa, input int special);
    float_id = make_id(IdFloat, 1 + exponent + mantissa, exponent | special << 4);
  endfunction

  function automatic int posit_id(input int bits, input int exponent);
    posit_id = make_id(IdPosit, bits, exponent);
  endfunction

  localparam int Int32 = fixed_id(32, 32, 1);
  localparam int Float64 = float_id(11, 52, SpecialsIeee);
  localparam int Float32 = float_id(8, 23, SpecialsIeee);
  localparam int Float16 = float_id(5, 10, SpecialsIeee);
  localparam int Bfloat16 = float_id(8, 7, SpecialsIeee);
  localparam int Float8E4m3fn = float_id(4, 3, SpecialsFn);
  localparam int Float8E5m2 = float_id(5, 2, SpecialsIeee);
  localparam int Float8E4m3fnuz = float_id(4, 3, SpecialsFnuz);
  localparam int Float8E5m2fnuz = float_id(5, 2, SpecialsFnuz);
  localparam int Float8E8m0fnu = make_id(IdExponent, 8, 0);
  localparam int Float6E2m3fn = float_id(2, 3, SpecialsNone);
  localparam int Float6E3m2fn = float_id(3, 2, SpecialsNone);
  localparam int Float4E2m1fn = float_id(2, 1, SpecialsNone);
  localparam int MxInt8Element = fixed_id(8, 2, 1);

  // verilator lint_on UNUSEDPARAM

  function automatic int larger(input int a, input int b);
    larger = a < b ? b : a;
  endfunction

  function automatic int clamp(input int number, input int low, input int high);
    clamp = number < low ? low : number > high ? high : number;
  endfunction

  // The bits that hold any number from 0 to `most`.
  function automatic int bits_for(input int most);
    bits_for = larger(1, $clog2(most + 1));
  endfunction

  // ---- Formats, as in number/format.h

  function automatic int family(input int id);
    family = id & 7;
  endfunction

  function automatic int width(input int id);
    width = (id >> 3 & 63) + 1;
  endfunction

  function automatic bit is_linear(input int id);
    is_linear = family(id) <= IdSigned;
  endfunction

  function automatic int exponent_bits(input int id);
    exponent_bits = id >> 14 & 15;
  endfunction

  function automatic int specials(input int id);
    specials = id >> 18 & 3;
  endfunction

  function automatic int fraction_bits(input int id);
    if (is_linear(id)) fraction_bits = id >> 15 ^ -(id >> 14 & 1);
    else fraction_bits = width(id) - 1 - exponent_bits(id);
  endfunction

  function automatic int bias(input int id);
    bias = (1 << exponent_bits(id) >> 1) - (specials(id) == SpecialsFnuz ? 0 : 1);
  endfunction

  function automatic bit is_format(input int id);
    case (family(id))
      IdUnsigned, IdSigned:
      is_format = width(id) - fraction_bits(id) == clamp(width(id) - fraction_bits(id), -512, 512);
      IdFloat:
      is_format = exponent_bits(id) == clamp(exponent_bits(id), 2, 11) &&
          fraction_bits(id) == clamp(fraction_bits(id), 1, 52);
      IdExponent: is_format = width(id) == 8;
      IdPosit: is_format = width(id) == clamp(width(id), 2, 32) && id >> 14 <= 5;
      default: is_format = 0;
    endcase
  endfunction

  function automatic bit is_mx_element(input int id);
    case (id & ~(31 << 9))
      Float8E4m3fn, Float8E5m2, Float6E2m3fn, Float6E3m2fn, Float4E2m1fn, MxInt8Element:
      is_mx_element = 1;
      default: is_mx_element = 0;
    endcase
  endfunction

  // The scales that travel side by side: one for each block of a beat.
  function automatic int mx_scales(input int lanes);
    mx_scales = (lanes + MxBlock - 1) / MxBlock;
  endfunction

  // ---- The exact form that each format decodes to

  // A posit's bits after its sign and its first regime bit, padded to leave room for a fraction.
  function automatic int posit_body_bits(input int id);
    posit_body_bits = larger(width(id) - 2, exponent_bits(id) + 2);
  endfunction

  function automatic int magnitude_bits(input int id);
    case (family(id))
      IdFloat: magnitude_bits = fraction_bits(id) + 1;
      IdExponent: magnitude_bits = 2;
      IdPosit: magnitude_bits = posit_body_bits(id) - exponent_bits(id);
      default: magnitude_bits = larger(width(id), 2);
    endcase
  endfunction

  function automatic int max_log(input int id);
    case (family(id))
      IdFloat:
      max_log = (1 << exponent_bits(id)) - (specials(id) == SpecialsIeee ? 2 : 1) - bias(id);
      IdExponent: max_log = 127;
      IdPosit: max_log = (width(id) - 2) << exponent_bits(id);
      default: max_log = width(id) - 1 - fraction_bits(id);
    endcase
  endfunction

  function automatic int min_log(input int id);
    if (family(id) == IdFloat) min_log = 1 - bias(id);
    else min_log = is_linear(id) ? max_log(id) : -max_log(id);
  endfunction

  function automatic int base(input int id);
    case (family(id))
      IdFloat: base = -bias(id);
      IdPosit: base = -(1 << bits_for(posit_body_bits(id)) << exponent_bits(id));
      default: base = min_log(id);
    endcase
  endfunction

  // ---- The stages of a lane

  // Whether the encoder needs leading zeros removed. Only integers, fixed point and subnormals
  // have them, and they do no harm where the target has a fixed step and room for them.
  function automatic bit normalises(input int from, input int to, input int scaling);
    int log;
    log = min_log(from) + (scaling == Unscaled ? 0 : 127);
    if (family(from) > IdFloat) normalises = 0;
    else if (!is_linear(to)) normalises = family(to) != IdFloat || log > min_log(to);
    else normalises = !is_linear(from) && log > max_log(to) + 1;
  endfunction

  function automatic int decoder_latency(input int id);
    decoder_latency = family(id) == IdPosit ? 3 : 1;
  endfunction

  function automatic int scaler_latency(input int from, input int to, input int scaling);
    scaler_latency = normalises(from, to, scaling) ? 3 : scaling != Unscaled ? 1 : 0;
  endfunction

  function automatic int encoder_latency(input int id);
    encoder_latency = family(id) == IdPosit ? 5 : family(id) == IdExponent ? 2 : 4;
  endfunction

  // Of nc_cast, or with a scaling of nc_mx_decoder: a lane, and the register slice after it.
  function automatic int latency(input int from, input int to, input int scaling);
    latency = decoder_latency(from) + scaler_latency(from, to, scaling) + encoder_latency(to) + 1;
  endfunction

  // Whether a magnitude rounds up. `half` is the first bit that it drops, `rest` any later one.
  function automatic logic rounds_away(input int rounding, input logic negative, input logic odd,
                                       input logic half, input logic rest);
    case (rounding)
      ApTrn: rounds_away = negative && (half || rest);
      ApTrnZero: rounds_away = 0;
      ApRnd: rounds_away = half && (rest || !negative);
      ApRndMinInf: rounds_away = half && (rest || negative);
      ApRndZero: rounds_away = half && rest;
      ApRndInf: rounds_away = half;
      default: rounds_away = half && (rest || odd);
    endcase
  endfunction
endpackage
