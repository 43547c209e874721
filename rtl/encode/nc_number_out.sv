// Writes a single number, from one beat for each message. A beat with an empty mask is absent.
// nc_run_out explains the turn.
module nc_number_out #(
    parameter int Number = 1,
    parameter int Width = 32,
    parameter bit IsVarint = 1,
    parameter bit Zigzag = 0,
    parameter bit SignExtend = 0,
    parameter bit WritesZero = 0,
    parameter int Depth = 4
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic             in_valid_i,
    output logic             in_ready_o,
    // verilator lint_off UNUSED
    input  logic [Width+2:0] in_beat_i,
    // verilator lint_on UNUSED

    input  logic grant_i,
    input  logic yield_i,
    output logic offers_o,
    output logic urgent_o,
    output logic pause_o,
    output logic done_o,

    output logic                            op_valid_o,
    input  logic                            op_ready_i,
    output logic [nc_codec_pkg::OpBits-1:0] op_o
);
  localparam logic [2:0] Wire = IsVarint ? nc_codec_pkg::WireVarint :
      Width == 64 ? nc_codec_pkg::WireFixed64 : nc_codec_pkg::WireFixed32;

  logic is_written;
  logic [Width-1:0] code;
  logic [63:0] value;

  nc_fifo #(
      .Bits (Width + 1),
      .Depth(Depth)
  ) u_fifo (
      .clk_i,
      .rst_ni,
      .in_valid_i,
      .in_ready_o,
      .in_data_i  ({
        in_beat_i[Width] && (WritesZero || in_beat_i[Width-1:0] != 0), in_beat_i[Width-1:0]
      }),
      .out_valid_o(offers_o),
      .out_ready_i(grant_i && op_ready_i),
      .out_data_o ({is_written, code})
  );

  always_comb begin
    value = {64{SignExtend && code[Width-1]}};
    value[Width-1:0] = Zigzag ? code << 1 ^ {Width{code[Width-1]}} : code;
  end

  assign op_valid_o = grant_i && offers_o && is_written;
  assign op_o = grant_i ? {nc_codec_pkg::OpNumber, 29'(Number), Wire, value} : '0;
  assign urgent_o = !in_ready_o;
  assign done_o = grant_i && offers_o && op_ready_i;
  assign pause_o = grant_i && !offers_o && yield_i;
endmodule
