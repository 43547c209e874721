// Bytes of packed varints to full beats of codes, with their count checked. A beat a cycle.
module nc_varint_lanes #(
    parameter int Width = 12,
    parameter int Lanes = 8,
    parameter bit Zigzag = 0,
    parameter int Rule = nc_pkg::Checked,
    parameter bit ChecksCount = 0,
    parameter bit MarksEnds = 0  // each payload then ends a beat
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                       in_valid_i,
    output logic                       in_ready_o,
    input  logic [        8*Lanes-1:0] in_data_i,
    input  logic [$clog2(Lanes+1)-1:0] in_bytes_i,
    input  logic                       in_ends_i,
    input  logic                       in_last_i,
    input  logic [               31:0] in_offset_i,
    input  logic [               31:0] in_expected_i,

    output logic                       out_valid_o,
    input  logic                       out_ready_i,
    output logic [    Lanes*Width-1:0] out_data_o,
    output logic [$clog2(Lanes+1)-1:0] out_count_o,
    output logic                       out_ends_o,
    output logic                       out_last_o,

    output logic        packet_checked_o,
    output logic [39:0] fault_o
);
  logic valid, ready, run_ends, ends, last;
  logic [Lanes*Width-1:0] data;
  logic [$clog2(Lanes+1)-1:0] count;
  logic [7:0] error;
  logic [31:0] offset, expected;

  nc_varint_decoder #(
      .Lanes(Lanes),
      .Width(Width),
      .Zigzag(Zigzag),
      .Rule(Rule),
      .SideBits(34)
  ) u_decoder (
      .clk_i,
      .rst_ni,
      .in_valid_i,
      .in_ready_o,
      .in_data_i,
      .in_bytes_i,
      .in_end_i(in_ends_i || in_last_i),
      .in_offset_i,
      .in_side_i({in_expected_i, in_ends_i, in_last_i}),
      .out_valid_o(valid),
      .out_ready_i(ready),
      .out_data_o(data),
      .out_count_o(count),
      .out_end_o(run_ends),
      .out_side_o({expected, ends, last}),
      .out_error_o(error),
      .out_offset_o(offset)
  );

  // verilator lint_off PINCONNECTEMPTY
  nc_compactor #(
      .Lanes(Lanes),
      .Width(Width),
      .SideBits(2)
  ) u_compactor (
      .clk_i,
      .rst_ni,
      .in_valid_i(valid),
      .in_ready_o(ready),
      .in_data_i(data),
      .in_count_i(count),
      .in_flush_i(last || (MarksEnds && ends)),
      .in_side_i({MarksEnds && ends, last}),
      .out_valid_o,
      .out_ready_i,
      .out_data_o,
      .out_count_o,
      .out_flush_o(),
      .out_side_o({out_ends_o, out_last_o})
  );
  // verilator lint_on PINCONNECTEMPTY

  logic [31:0] seen_q, expected_q;
  logic starts_q, compares_q;
  assign packet_checked_o = valid && ready && last;

  always_ff @(posedge clk_i) begin
    compares_q <= ChecksCount && valid && ready && ends;
    fault_o <= {valid ? error : nc_pkg::Ok, offset};
    if (valid && ready) begin
      seen_q <= (starts_q ? 0 : seen_q) + 32'(count);
      {starts_q, expected_q} <= {run_ends, expected};
    end
    if (compares_q && seen_q != expected_q) fault_o <= {nc_pkg::WrongCount, fault_o[31:0]};
    if (!rst_ni) {starts_q, compares_q, fault_o[39:32]} <= {2'b10, nc_pkg::Ok};
  end
endmodule
