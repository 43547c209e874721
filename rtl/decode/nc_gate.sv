// Turns the events of one of nc_parser's rows into one packet for each enclosing message.
//
// The packet ends with the event that is_final_i marks, else with an empty beat as soon as a later
// field begins. So a kernel can read its fields in order. Combinational.
module nc_gate (
    input logic clk_i,
    input logic rst_ni,

    input  logic valid_i,
    output logic ready_o,
    input  logic hit_i,
    input  logic closes_i,
    input  logic is_final_i,

    output logic out_valid_o,
    input  logic out_ready_i,
    output logic out_last_o,

    output logic is_late_o  // data has come after the packet's end
);
  logic ended_q;

  assign out_valid_o = valid_i && !ended_q;
  assign out_last_o = !hit_i || is_final_i;
  assign ready_o = out_ready_i || ended_q;
  assign is_late_o = valid_i && hit_i && ended_q;

  always_ff @(posedge clk_i) begin
    if (valid_i && ready_o) ended_q <= !closes_i && (ended_q || out_last_o);
    if (!rst_ni) ended_q <= 0;
  end
endmodule
