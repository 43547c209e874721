// Takes whole bus words, and gives up to WindowBytes a cycle from any byte on.
//
// Since a chunk is as many bytes as a field's lanes hold, this one shifter unpacks every dense
// field. Its reading side moves only with step_i.
module nc_realigner #(
    parameter int BusBytes = 16,
    parameter int WindowBytes = 20
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                      in_valid_i,
    output logic                      in_ready_o,
    input  logic [    8*BusBytes-1:0] in_data_i,
    input  logic [$clog2(BusBytes):0] in_bytes_i,
    input  logic                      in_last_i,

    input  logic        step_i,
    output logic [15:0] level_o,  // bytes that can be taken
    output logic        ended_o,  // no more will come

    // Either the next byte, which is there to see,
    output logic       byte_valid_o,
    output logic [7:0] byte_o,
    input  logic       take_byte_i,

    // or a chunk, which is in the window after this step.
    input  logic                     take_chunk_i,
    input  logic [             15:0] chunk_bytes_i,
    output logic [8*WindowBytes-1:0] window_o
);
  localparam int WordBits = $clog2((WindowBytes + BusBytes - 1) / BusBytes + 2);
  localparam int Words = 1 << WordBits;
  localparam int PointerBits = WordBits + $clog2(BusBytes);
  localparam int LevelBits = PointerBits + 1;

  logic [8*BusBytes*Words-1:0] ring_q;
  logic [WordBits-1:0] write_q;
  logic [PointerBits-1:0] read_q;
  logic [LevelBits-1:0] level_q, raised;
  logic push, took_byte_q;

  // The bytes end with a word, so that many leave one word free.
  assign in_ready_o = !ended_o && level_q <= LevelBits'((Words - 1) * BusBytes);
  assign push = in_valid_i && in_ready_o;
  assign raised = push ? level_q + LevelBits'(in_bytes_i) : level_q;
  assign level_o = 16'(level_q);
  // The window is a step behind the pointer.
  assign byte_o = took_byte_q ? window_o[15:8] : window_o[7:0];

  // The longest shifts come first, so that each stage is narrower than the one before.
  // verilator lint_off UNUSED
  logic [8*(BusBytes*Words+WindowBytes)-1:0] shifted;
  logic [15:0] chunk_bytes;
  // verilator lint_on UNUSED
  assign chunk_bytes = chunk_bytes_i;
  always_comb begin
    shifted = {ring_q[8*WindowBytes-1:0], ring_q};
    for (int i = PointerBits - 1; i >= 0; i--) if (read_q[i]) shifted = shifted >> (8 << i);
  end

  for (genvar i = 0; i < Words; i++) begin : gen_word
    always_ff @(posedge clk_i) begin
      if (push && write_q == WordBits'(i)) ring_q[8*BusBytes*i+:8*BusBytes] <= in_data_i;
    end
  end

  always_ff @(posedge clk_i) begin
    if (push) write_q <= write_q + 1'b1;
    if (push && in_last_i) ended_o <= 1;
    level_q <= raised;
    if (step_i) begin
      window_o <= shifted[8*WindowBytes-1:0];
      took_byte_q <= take_byte_i;
      byte_valid_o <= !take_chunk_i && level_q > LevelBits'(take_byte_i);
      if (take_byte_i) begin
        read_q  <= read_q + 1'b1;
        level_q <= raised - 1'b1;
      end else if (take_chunk_i) begin
        read_q  <= read_q + chunk_bytes[PointerBits-1:0];
        level_q <= raised - chunk_bytes[LevelBits-1:0];
      end
    end
    if (!rst_ni) {write_q, read_q, level_q, ended_o, byte_valid_o} <= '0;
  end
endmodule
