// Shifts out a word's leading run of zeros or of ones, and counts it. Takes two cycles.
module nc_cast_run #(
    parameter int Bits = 32,
    parameter int CountBits = 5  // at least 1; the longest step, 2^(CountBits-1), must fit in Bits
) (
    input  logic                 clk_i,
    input  logic                 enable_i,
    input  logic                 ones_i,
    input  logic [     Bits-1:0] word_i,
    output logic [     Bits-1:0] word_o,
    output logic [CountBits-1:0] count_o
);
  // Long steps look at more bits, so the first cycle takes fewer of them.
  localparam int ShortSteps = CountBits - (CountBits + 1) / 3;

  function automatic logic [CountBits+Bits-1:0] take_steps(
      input logic [CountBits+Bits-1:0] so_far, input logic ones, input int first, input int last);
    logic [CountBits-1:0] count;
    logic [Bits-1:0] word;
    {count, word} = so_far;
    for (int step = CountBits - 1; step >= 0; step--) begin
      if (step <= first && step >= last) begin
        count[step] = (ones ? ~word : word) >> (Bits - (1 << step)) == '0;
        if (count[step]) word = word << (1 << step);
      end
    end
    take_steps = {count, word};
  endfunction

  logic [CountBits+Bits-1:0] halfway_q;
  logic ones_q;

  always_ff @(posedge clk_i) begin
    if (enable_i) begin
      ones_q <= ones_i;
      halfway_q <= take_steps({CountBits'(0), word_i}, ones_i, CountBits - 1, ShortSteps);
      {count_o, word_o} <= take_steps(halfway_q, ones_q, ShortSteps - 1, 0);
    end
  end
endmodule
