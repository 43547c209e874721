// Passes a stream on with random stalls, and stops the simulation if its source breaks a rule.
module staller #(
    parameter int Lanes = 1,
    parameter int DataBits = 8,
    parameter logic [31:0] Seed = 1
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                      in_valid_i,
    output logic                      in_ready_o,
    input  logic [DataBits+Lanes+1:0] in_beat_i,

    output logic                      out_valid_o,
    input  logic                      out_ready_i,
    output logic [DataBits+Lanes+1:0] out_beat_o
);
  // Not reset, so that each job meets other stalls.
  logic [31:0] random_q;
  logic is_open_q, was_stalled_q;
  bit was_reset_q;
  logic [DataBits+Lanes+1:0] stalled_q;
  logic [Lanes-1:0] mask;

  assign {out_valid_o, in_ready_o} = {in_valid_i && is_open_q, out_ready_i && is_open_q};
  assign out_beat_o = in_beat_i;
  assign mask = in_beat_i[DataBits+:Lanes];

  always_ff @(posedge clk_i) begin
    random_q <= random_q * 1664525 + (Seed | 1);
    // The low bits have short periods, and so make spells with many stalls and with few.
    if (!out_valid_o || out_ready_i) is_open_q <= random_q[31:29] >= (random_q[9] ? 3'd7 : 3'd1);
    {was_stalled_q, stalled_q} <= {rst_ni && in_valid_i && !in_ready_o, in_beat_i};
    if (!rst_ni) was_reset_q <= 1;
    if (rst_ni && was_reset_q && was_stalled_q) assert (in_valid_i && in_beat_i == stalled_q);
    if (rst_ni && was_reset_q && in_valid_i) assert ((mask & (mask + 1'b1)) == 0);
  end
endmodule
