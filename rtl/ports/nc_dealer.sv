// Deals a stream's packets to a cluster's accelerators in turn, each through a FIFO of its own.
module nc_dealer #(
    parameter int Bits = 8,  // of a beat, whose top bit is `last`
    parameter int Members = 2,
    parameter int Depth = 32
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic            in_valid_i,
    output logic            in_ready_o,
    input  logic [Bits-1:0] in_beat_i,

    output logic [     Members-1:0] out_valid_o,
    input  logic [     Members-1:0] out_ready_i,
    output logic [Members*Bits-1:0] out_beat_o
);
  logic [Members-1:0] turn_q, has_room;
  assign in_ready_o = (turn_q & has_room) != 0;

  for (genvar i = 0; i < Members; i++) begin : gen_member
    nc_fifo #(
        .Bits (Bits),
        .Depth(Depth)
    ) u_fifo (
        .clk_i,
        .rst_ni,
        .in_valid_i (in_valid_i && turn_q[i]),
        .in_ready_o (has_room[i]),
        .in_data_i  (in_beat_i),
        .out_valid_o(out_valid_o[i]),
        .out_ready_i(out_ready_i[i]),
        .out_data_o (out_beat_o[i*Bits+:Bits])
    );
  end

  always_ff @(posedge clk_i) begin
    if (in_valid_i && in_ready_o && in_beat_i[Bits-1]) begin
      turn_q <= turn_q << 1 | turn_q >> Members - 1;
    end
    if (!rst_ni) turn_q <= 1;
  end
endmodule
