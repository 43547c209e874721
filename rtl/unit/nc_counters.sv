// Counts a job's cycles, where its streams waited, and when they passed their marks.
//
// The counts hold from the job's end to the next start. They have 48 bits, each in 64 of counts_o:
// cycles, the last input word, the first output word, then input starved and blocked, and output
// starved and blocked. Events are registered first, so the counts trail by a cycle.
module nc_counters (
    input logic clk_i,
    input logic clear_i,

    input logic       busy_i,
    input logic [1:0] marks_i,
    input logic [3:0] waits_i,

    output logic [7*64-1:0] counts_o
);
  localparam int Bits = 48;

  logic [1:0] marks_q;
  logic [3:0] waits_q;
  logic [Bits-1:0] cycles_q;
  assign counts_o[0+:64] = 64'(cycles_q);

  always_ff @(posedge clk_i) begin
    {marks_q, waits_q} <= {marks_i, waits_i};
    if (busy_i) cycles_q <= cycles_q + 1'b1;
    if (clear_i) {marks_q, waits_q, cycles_q} <= '0;
  end

  for (genvar i = 0; i < 2; i++) begin : gen_mark
    logic [Bits-1:0] cycle_q;
    assign counts_o[64*(1+i)+:64] = 64'(cycle_q);
    always_ff @(posedge clk_i) begin
      if (marks_q[i]) cycle_q <= cycles_q;
      if (clear_i) cycle_q <= '0;
    end
  end

  for (genvar i = 0; i < 4; i++) begin : gen_wait
    logic [Bits-1:0] count_q;
    assign counts_o[64*(3+i)+:64] = 64'(count_q);
    always_ff @(posedge clk_i) begin
      if (waits_q[i]) count_q <= count_q + 1'b1;
      if (clear_i) count_q <= '0;
    end
  end
endmodule
