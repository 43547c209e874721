// Takes a packet from each of a cluster's accelerators in turn, each through a FIFO of its own.
module nc_collector #(
    parameter int Bits = 8,  // of a beat, whose top bit is `last`
    parameter int Members = 2,
    parameter int Depth = 32
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic [     Members-1:0] in_valid_i,
    output logic [     Members-1:0] in_ready_o,
    input  logic [Members*Bits-1:0] in_beat_i,

    output logic            out_valid_o,
    input  logic            out_ready_i,
    output logic [Bits-1:0] out_beat_o
);
  logic [Members-1:0] turn_q, valid;
  logic [Members*Bits-1:0] beats;

  for (genvar i = 0; i < Members; i++) begin : gen_member
    nc_fifo #(
        .Bits (Bits),
        .Depth(Depth)
    ) u_fifo (
        .clk_i,
        .rst_ni,
        .in_valid_i (in_valid_i[i]),
        .in_ready_o (in_ready_o[i]),
        .in_data_i  (in_beat_i[i*Bits+:Bits]),
        .out_valid_o(valid[i]),
        .out_ready_i(out_ready_i && turn_q[i]),
        .out_data_o (beats[i*Bits+:Bits])
    );
  end

  assign out_valid_o = (valid & turn_q) != 0;
  always_comb begin
    out_beat_o = '0;
    for (int i = 0; i < Members; i++) if (turn_q[i]) out_beat_o |= beats[i*Bits+:Bits];
  end

  always_ff @(posedge clk_i) begin
    if (out_valid_o && out_ready_i && out_beat_o[Bits-1]) begin
      turn_q <= turn_q << 1 | turn_q >> Members - 1;
    end
    if (!rst_ni) turn_q <= 1;
  end
endmodule
