// Adds one bit to a word, with no register. Each piece finds its own carry, to stay shallow.
module nc_cast_increment #(
    parameter int Bits = 32
) (
    input  logic [Bits-1:0] word_i,
    input  logic            up_i,
    output logic [Bits-1:0] word_o
);
  localparam int PieceBits = 16;

  for (genvar low = 0; low < Bits; low += PieceBits) begin : gen_piece
    localparam int Length = nc_cast_pkg::clamp(Bits - low, 1, PieceBits);

    logic carry;
    assign carry = up_i && &(word_i | {Bits{1'b1}} << low);
    assign word_o[low+:Length] = word_i[low+:Length] + Length'(carry);
  end
endmodule
