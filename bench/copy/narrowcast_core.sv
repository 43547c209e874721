// A core that gives its input's bytes back unread: the raw burst copy that others are measured by.
//
// A beat a cycle, without a register. Its id of 0 stands for any type of message.
module narrowcast_core #(
    parameter int BusBits = 1024,
    // verilator lint_off UNUSEDPARAM
    parameter bit Patches = 1
    // verilator lint_on UNUSEDPARAM
) (
    input  logic        clk_i,
    input  logic        rst_ni,
    output logic [31:0] id_o,
    output logic [ 7:0] accelerators_o,

    input  logic                       in_valid_i,
    output logic                       in_ready_o,
    input  logic [        BusBits-1:0] in_data_i,
    input  logic [$clog2(BusBits/8):0] in_bytes_i,
    input  logic                       in_last_i,

    output logic                 out_valid_o,
    input  logic                 out_ready_i,
    output logic [  BusBits-1:0] out_data_o,
    output logic [BusBits/8-1:0] out_keep_o,
    output logic                 out_last_o,
    output logic                 out_patch_o,
    output logic [         31:0] out_word_o,

    output logic        parsed_o,
    output logic [ 7:0] error_o,
    output logic [31:0] error_offset_o
);
  assign {id_o, out_patch_o, out_word_o, error_offset_o} = '0;
  assign accelerators_o = 1;
  assign error_o = nc_pkg::Ok;

  assign {out_valid_o, in_ready_o, out_last_o} = {in_valid_i, out_ready_i, in_last_i};
  assign out_data_o = in_data_i;
  assign out_keep_o = ~({(BusBits / 8) {1'b1}} << in_bytes_i);

  always_ff @(posedge clk_i) begin
    parsed_o <= rst_ni && (parsed_o || (in_valid_i && in_ready_o && in_last_i));
  end
endmodule
