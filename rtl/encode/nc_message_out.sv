// Writes a nested message for each beat of its stream, and has its fields written within it.
// nc_run_out explains the turn.
module nc_message_out #(
    parameter int Number = 1,
    parameter int Depth  = 4
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic       in_valid_i,
    output logic       in_ready_o,
    // verilator lint_off UNUSED
    input  logic [3:0] in_beat_i,
    // verilator lint_on UNUSED

    input  logic grant_i,
    input  logic yield_i,
    output logic offers_o,
    output logic urgent_o,
    output logic pause_o,
    output logic done_o,

    // To the nc_scheduler of its fields.
    output logic start_o,
    input  logic is_idle_i,
    input  logic is_urgent_i,

    output logic                            op_valid_o,
    input  logic                            op_ready_i,
    output logic [nc_codec_pkg::OpBits-1:0] op_o
);
  logic last, is_present, is_open_q, opens, closes, pop;

  nc_fifo #(
      .Bits (2),
      .Depth(Depth)
  ) u_fifo (
      .clk_i,
      .rst_ni,
      .in_valid_i,
      .in_ready_o,
      .in_data_i  ({in_beat_i[3], in_beat_i[1]}),
      .out_valid_o(offers_o),
      .out_ready_i(pop),
      .out_data_o ({last, is_present})
  );

  assign opens = grant_i && offers_o && is_present && !is_open_q;
  assign closes = is_open_q && is_idle_i;
  assign start_o = opens && op_ready_i;
  assign pop = op_ready_i && (closes || (grant_i && offers_o && !is_present));
  assign done_o = pop && last;
  assign pause_o = grant_i && !offers_o && yield_i;

  assign op_valid_o = opens || closes;
  assign op_o = opens ? {nc_codec_pkg::OpOpen, 29'(Number), nc_codec_pkg::WireLength, 64'b0} :
      closes ? {nc_codec_pkg::OpClose, 96'b0} : '0;

  always_ff @(posedge clk_i) begin
    is_open_q <= rst_ni && (start_o || (is_open_q && !pop));
    urgent_o  <= offers_o && (!in_ready_o || is_urgent_i);
  end
endmodule
