// How many lanes a mask has, which is set from lane 0 up. Combinational.
module nc_lane_count #(
    parameter int Lanes = 8
) (
    input  logic [          Lanes-1:0] mask_i,
    output logic [$clog2(Lanes+1)-1:0] count_o
);
  function automatic logic [Lanes:0] counts_with_bit(input int position);
    for (int n = 0; n <= Lanes; n++) counts_with_bit[n] = 1'(n >> position);
  endfunction

  logic [Lanes:0] first_empty;
  assign first_empty = {mask_i, 1'b1} & ~{1'b0, mask_i};

  for (genvar i = 0; i < $clog2(Lanes + 1); i++) begin : gen_bit
    localparam logic [Lanes:0] Counts = counts_with_bit(i);
    assign count_o[i] = (first_empty & Counts) != 0;
  end
endmodule
