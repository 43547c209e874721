// The stream of a single number: one beat for each enclosing message. If the number is absent, the
// beat has an empty mask and the default.
module nc_number_in #(
    parameter int Width = 32,
    parameter bit IsVarint = 1,
    parameter bit Zigzag = 0,
    parameter int Rule = nc_pkg::Checked,
    parameter logic [63:0] Default = 0,
    parameter int Depth = 4
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                               valid_i,
    output logic                               ready_o,
    input  logic                               hit_i,
    // verilator lint_off UNUSED
    input  logic [nc_codec_pkg::EventBits-1:0] event_i,
    // verilator lint_on UNUSED
    input  logic [                  Width-1:0] data_i,

    output logic             out_valid_o,
    input  logic             out_ready_i,
    output logic [Width+2:0] out_beat_o,

    output logic [39:0] fault_o
);
  logic valid, ready, last, is_late, is_outside;
  logic [63:0] value;
  logic [Width-1:0] code;

  assign value = event_i[63:0];
  assign is_outside = IsVarint && Rule == nc_pkg::Checked && valid && hit_i && value >> Width != 0;

  always_comb begin
    code = value[Width-1:0];
    if (Zigzag) code = code >> 1 ^ {Width{code[0]}};
    if (Rule == nc_pkg::NonZero) code = Width'(value != 0);
    if (!IsVarint) code = data_i;
    if (!hit_i) code = Default[Width-1:0];
  end

  nc_gate u_gate (
      .clk_i,
      .rst_ni,
      .valid_i,
      .ready_o,
      .hit_i,
      .closes_i(event_i[113]),
      .is_final_i(1'b1),
      .out_valid_o(valid),
      .out_ready_i(ready),
      .out_last_o(last),
      .is_late_o(is_late)
  );

  nc_fifo #(
      .Bits (Width + 3),
      .Depth(Depth)
  ) u_fifo (
      .clk_i,
      .rst_ni,
      .in_valid_i(valid),
      .in_ready_o(ready),
      .in_data_i ({last, 1'b0, hit_i, code}),
      .out_valid_o,
      .out_ready_i,
      .out_data_o(out_beat_o)
  );

  always_ff @(posedge clk_i) begin
    fault_o <= {
      is_late ? nc_pkg::OutOfOrder : is_outside ? nc_pkg::OutsideType : nc_pkg::Ok, event_i[111:80]
    };
    if (!rst_ni) fault_o[39:32] <= nc_pkg::Ok;
  end
endmodule
