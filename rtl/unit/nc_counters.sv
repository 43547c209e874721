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
  logic [4:0] ups;
  assign ups = {waits_q, busy_i};

  always_ff @(posedge clk_i) {marks_q, waits_q} <= clear_i ? '0 : {marks_i, waits_i};

  logic [5*Bits-1:0] totals;

  for (genvar i = 0; i < 5; i++) begin : gen_total
    assign counts_o[64*(i == 0 ? 0 : 2 + i)+:64] = 64'(totals[Bits*i+:Bits]);

    nc_counter #(
        .Bits(Bits)
    ) counter (
        .clk_i,
        .load_i (clear_i),
        .value_i(Bits'(0)),
        .up_i   (ups[i]),
        .count_o(totals[Bits*i+:Bits])
    );
  end

  for (genvar i = 0; i < 2; i++) begin : gen_mark
    logic [Bits-1:0] cycle_q;
    assign counts_o[64*(1+i)+:64] = 64'(cycle_q);

    always_ff @(posedge clk_i) begin
      if (marks_q[i]) cycle_q <= totals[0+:Bits];
      if (clear_i) cycle_q <= '0;
    end
  end
endmodule
