// A wide counter that is no deeper than a narrow one. It may count in every cycle but the one
// after a load of anything other than 0.
//
// The bits above the lowest four change so seldom that a register can tell which pieces are full.
module nc_counter #(
    parameter int Bits = 48  // 21 or more
) (
    input  logic            clk_i,
    input  logic            load_i,
    input  logic [Bits-1:0] value_i,
    input  logic            up_i,
    output logic [Bits-1:0] count_o
);
  localparam int FastBits = 4, PieceBits = 16;
  localparam int Pieces = (Bits - FastBits + PieceBits - 1) / PieceBits;

  logic [Pieces-2:0] full_q;
  logic [Pieces-1:0] passes;
  assign passes = {full_q, up_i && &count_o[FastBits-1:0]};

  always_ff @(posedge clk_i) begin
    if (up_i) count_o[FastBits-1:0] <= count_o[FastBits-1:0] + 1'b1;
    if (load_i) count_o[FastBits-1:0] <= value_i[FastBits-1:0];
  end

  for (genvar i = 0; i < Pieces; i++) begin : gen_piece
    localparam int Low = FastBits + i * PieceBits;
    localparam int Length = i == Pieces - 1 ? Bits - Low : PieceBits;

    always_ff @(posedge clk_i) begin
      if (&passes[i:0]) count_o[Low+:Length] <= count_o[Low+:Length] + 1'b1;
      if (load_i) count_o[Low+:Length] <= value_i[Low+:Length];
    end
    if (i < Pieces - 1) begin : gen_full
      always_ff @(posedge clk_i) full_q[i] <= &count_o[Low+:Length];
    end
  end
endmodule
