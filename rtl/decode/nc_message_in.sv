// The stream of a nested message: a beat as each one begins. A list of them ends with an empty
// beat, and so does one that is absent.
module nc_message_in #(
    parameter bit IsRepeated = 0,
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

    output logic       out_valid_o,
    input  logic       out_ready_i,
    output logic [3:0] out_beat_o,

    output logic [39:0] fault_o
);
  logic valid, ready, last, is_late;

  nc_gate u_gate (
      .clk_i,
      .rst_ni,
      .valid_i,
      .ready_o,
      .hit_i,
      .closes_i(event_i[113]),
      .is_final_i(!IsRepeated),
      .out_valid_o(valid),
      .out_ready_i(ready),
      .out_last_o(last),
      .is_late_o(is_late)
  );

  nc_fifo #(
      .Bits (4),
      .Depth(Depth)
  ) u_fifo (
      .clk_i,
      .rst_ni,
      .in_valid_i(valid),
      .in_ready_o(ready),
      .in_data_i ({last, 1'b0, hit_i, 1'b0}),
      .out_valid_o,
      .out_ready_i,
      .out_data_o(out_beat_o)
  );

  always_ff @(posedge clk_i) begin
    fault_o <= {rst_ni && is_late ? nc_pkg::OutOfOrder : nc_pkg::Ok, event_i[111:80]};
  end
endmodule
