// Lets each direction be timed by itself. A packet of up to 128 beats comes back 128 times over, as
// fast as it is taken. A longer one is dropped as fast as it comes.
module replayer #(
    parameter int Lanes = 1,
    parameter int DataBits = 8,
    // verilator lint_off UNUSED
    parameter int Seed = 0
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                      in_valid_i,
    output logic                      in_ready_o,
    input  logic [DataBits+Lanes+1:0] in_beat_i,
    // verilator lint_on UNUSED

    output logic                      out_valid_o,
    input  logic                      out_ready_i,
    output logic [DataBits+Lanes+1:0] out_beat_o
);
  logic [DataBits-1:0] beats[128];
  logic [31:0] count_q;
  logic [6:0] read_q, round_q;
  logic replays, ends_round, last;

  assign in_ready_o = 1;
  assign replays = count_q != 0 && count_q <= 128;
  assign ends_round = 32'(read_q) == count_q - 1;
  assign last = !replays || (ends_round && &round_q);
  assign out_beat_o = {last, 1'b0, {Lanes{replays}}, beats[read_q]};

  always_ff @(posedge clk_i) begin
    if (in_valid_i && in_beat_i[DataBits]) begin
      beats[count_q[6:0]] <= in_beat_i[DataBits-1:0];
      count_q <= count_q + 1;
    end
    if (in_valid_i && in_beat_i[DataBits+Lanes+1]) out_valid_o <= 1;
    if (out_valid_o && out_ready_i) begin
      {round_q, read_q} <= ends_round ? {round_q + 1'b1, 7'b0} : {round_q, read_q + 1'b1};
      out_valid_o <= !last;
    end
    if (!rst_ni) {count_q, read_q, round_q, out_valid_o} <= '0;
  end
endmodule
