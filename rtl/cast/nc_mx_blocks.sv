// Follows the beats of a stream of MX blocks, and says at once whether this one ends a block.
module nc_mx_blocks #(
    parameter int Lanes = 1
) (
    input  logic clk_i,
    input  logic rst_ni,
    input  logic taken_i,
    input  logic empty_i,    // the beat has no values, which only a row's last may do
    input  logic row_end_i,
    output logic ends_o
);
  localparam int Block = nc_cast_pkg::MxBlock;
  localparam int Beats = (Block + Lanes - 1) / Lanes;
  localparam int BeatBits = nc_cast_pkg::bits_for(Beats - 1);

  if (Block % Lanes != 0 && Lanes % Block != 0) begin : gen_bad_lanes
    $error("Lanes must divide 32 or be a multiple of it");
  end

  logic [BeatBits-1:0] beat_q;
  assign ends_o = empty_i ? beat_q != '0 : row_end_i || beat_q == BeatBits'(Beats - 1);

  always_ff @(posedge clk_i) begin
    if (taken_i) beat_q <= ends_o || empty_i ? '0 : beat_q + 1'b1;
    if (!rst_ni) beat_q <= '0;
  end
endmodule
