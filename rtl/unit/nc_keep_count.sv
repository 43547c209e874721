// How many bytes a keep mask marks, given that they are the lowest ones. It has no register.
// For a mask with holes, the count still reaches past the highest mark.
module nc_keep_count #(
    parameter int Bytes = 128  // a power of two
) (
    input  logic [      Bytes-1:0] keep_i,
    output logic [$clog2(Bytes):0] count_o
);
  localparam int Bits = $clog2(Bytes);

  // The places at which a run of marks ends, if its count has this bit.
  function automatic logic [Bytes-1:0] ends_with_bit(input int index);
    for (int i = 0; i < Bytes; i++) ends_with_bit[i] = ((i + 1) >> index) % 2 == 1;
  endfunction

  logic [Bytes-1:0] ends;
  assign ends = keep_i & ~(keep_i >> 1);

  for (genvar index = 0; index <= Bits; index++) begin : gen_bit
    localparam logic [Bytes-1:0] Mask = ends_with_bit(index);
    assign count_o[index] = |(ends & Mask);
  end
endmodule
