// Counts an array's pieces against its shape. An extent takes a cycle for each of its bits.
module nc_shape_check (
    input logic clk_i,
    input logic rst_ni,

    // One at a time, and none while busy.
    input logic        clear_i,
    input logic        extent_i,
    input logic        piece_i,
    input logic [31:0] value_i,   // the extent, or the piece's count

    output logic        busy_o,
    output logic        is_stated_o,
    output logic [31:0] awaited_o,
    output logic        overflows_o
);
  logic [31:0] factor_q, addend_q;
  logic addend_overflows_q;

  assign busy_o = factor_q != 0;

  always_ff @(posedge clk_i) begin
    if (busy_o) begin
      if (factor_q[0]) begin
        {overflows_o, awaited_o} <= 33'(awaited_o) + 33'(addend_q) | {addend_overflows_q, 32'b0};
      end
      factor_q <= factor_q >> 1;
      {addend_overflows_q, addend_q} <= {addend_overflows_q || addend_q[31], addend_q << 1};
    end
    if (extent_i && !is_stated_o) {is_stated_o, awaited_o} <= {1'b1, value_i};
    if (extent_i && is_stated_o) begin
      {factor_q, addend_overflows_q, addend_q, awaited_o} <= {value_i, 1'b0, awaited_o, 32'b0};
    end
    if (piece_i && is_stated_o) {overflows_o, awaited_o} <= 33'(awaited_o) - 33'(value_i);
    if (!rst_ni || clear_i) {is_stated_o, awaited_o, overflows_o, factor_q} <= '0;
  end
endmodule
