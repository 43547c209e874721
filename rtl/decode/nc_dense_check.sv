// Counts the values in each chunk of a dense payload, and checks that the payload has just the
// bytes that its count calls for, padded with zeros. A fault shows two cycles later.
module nc_dense_check #(
    parameter int Width  = 5,
    parameter int Values = 16  // in a whole chunk
) (
    input logic clk_i,
    input logic rst_ni,

    input logic        start_i,
    input logic [31:0] count_i,

    input  logic                        chunk_i,
    input  logic [    Values*Width-1:0] data_i,
    input  logic [                15:0] bytes_i,
    input  logic                        ends_i,
    output logic [$clog2(Values+1)-1:0] count_o,

    output logic is_wrong_o
);
  localparam int CountBits = $clog2(Values + 1);
  localparam int IndexBits = $clog2(Values * Width / 8 + 1);

  logic [31:0] left_q;
  logic [18:0] bits_q;
  logic [15:0] bytes_q;
  logic [7:0] last_byte_q;
  logic is_final, checks_q, mismatch_q;
  logic [Values*Width+7:0] bytes_from_one;

  assign is_final = left_q <= Values;
  assign count_o = is_final ? left_q[CountBits-1:0] : CountBits'(Values);
  assign bytes_from_one = {data_i, 8'b0};

  always_ff @(posedge clk_i) begin
    if (chunk_i) left_q <= left_q - Values;
    if (start_i) left_q <= count_i;

    {checks_q, mismatch_q} <= {chunk_i && ends_i, chunk_i && ends_i != is_final};
    {bits_q, bytes_q} <= {19'(left_q[CountBits-1:0]) * 19'(Width), bytes_i};
    last_byte_q <= bytes_from_one[8*bytes_i[IndexBits-1:0]+:8];

    is_wrong_o <= mismatch_q || (checks_q && (bits_q[18:3] + 16'(bits_q[2:0] != 0) != bytes_q ||
                                              (bits_q[2:0] != 0 &&
                                                  last_byte_q >> bits_q[2:0] != 0)));
    if (!rst_ni) {checks_q, mismatch_q, is_wrong_o} <= '0;
  end
endmodule
