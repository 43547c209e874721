// A core that does what its input says, for testing the unit around it.
//
// A command is a word: an operation in bits 7:0, a byte in 15:8 and a number in 31:16. What it
// writes is the number, repeated across the word; a patch writes ones.
module narrowcast_core #(
    parameter int BusBits = 1024,
    parameter bit Patches = 1
) (
    input  logic        clk_i,
    input  logic        rst_ni,
    output logic [31:0] id_o,
    output logic [ 7:0] accelerators_o,

    input  logic                       in_valid_i,
    output logic                       in_ready_o,
    // verilator lint_off UNUSEDSIGNAL
    input  logic [        BusBits-1:0] in_data_i,
    input  logic [$clog2(BusBits/8):0] in_bytes_i,
    // verilator lint_on UNUSEDSIGNAL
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
  localparam logic [7:0] Write = 1, Patch = 2, End = 3, Fail = 4, Wait = 5, Repeat = 6;

  logic [7:0] operation, argument;
  logic [15:0] number, count_q;
  logic has_output, is_over;
  assign {number, argument, operation} = in_data_i[31:0];
  assign id_o = 0;
  assign accelerators_o = 1;

  // Wait and Repeat last for as many cycles or beats as their number says.
  assign has_output = operation == Write || operation == Patch || operation == End ||
      operation == Repeat;
  assign is_over = (operation != Wait && operation != Repeat) || count_q + 1'b1 >= number;
  assign out_valid_o = in_valid_i && has_output;
  assign in_ready_o = !in_valid_i || (is_over && (!has_output || out_ready_i));
  assign out_last_o = operation == End;
  assign out_patch_o = Patches && operation == Patch;
  assign out_word_o = 32'(number);
  assign out_data_o = {(BusBits / 16) {operation == Patch ? 16'hffff : number}};

  always_comb begin
    out_keep_o = '1;
    if (operation == End) out_keep_o = ~(out_keep_o << argument);
    if (operation == Patch) out_keep_o = (BusBits / 8)'(argument[3:0]);
  end

  always_ff @(posedge clk_i) begin
    if (in_valid_i && (!has_output || out_ready_i)) count_q <= is_over ? '0 : count_q + 1'b1;
    if (in_valid_i && in_ready_o && in_last_i) parsed_o <= 1'b1;
    if (in_valid_i && operation == Fail && error_o == nc_pkg::Ok) begin
      {error_o, error_offset_o} <= {argument, 32'(number)};
    end
    if (!rst_ni) {count_q, parsed_o, error_o} <= '0;
  end
endmodule
