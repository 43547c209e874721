// A queue of Depth beats and a register, in LUT or block RAM as the tools see fit.
//
// A beat a cycle, after two cycles. Both in_ready_o and the outputs come straight from registers.
// With a Depth of 0 it is a register slice, which takes one cycle.
module nc_fifo #(
    parameter int Bits  = 8,
    parameter int Depth = 32  // 0, or a power of two from 2 on
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic            in_valid_i,
    output logic            in_ready_o,
    input  logic [Bits-1:0] in_data_i,

    output logic            out_valid_o,
    input  logic            out_ready_i,
    output logic [Bits-1:0] out_data_o
);
  if (Depth == 1 || (Depth & (Depth - 1)) != 0) begin : gen_bad_depth
    $error("Depth must be 0 or a power of two from 2 on");
  end

  logic push, out_free;
  assign push = in_valid_i && in_ready_o;
  assign out_free = !out_valid_o || out_ready_i;

  if (Depth == 0) begin : gen_slice
    logic [Bits-1:0] spare_q;

    always_ff @(posedge clk_i) begin
      if (in_ready_o) spare_q <= in_data_i;
      if (out_free) out_data_o <= in_ready_o ? in_data_i : spare_q;
      out_valid_o <= rst_ni && (!out_free || push || !in_ready_o);
      in_ready_o  <= !rst_ni || out_free || (in_ready_o && !push);
    end
  end else begin : gen_memory
    localparam int IndexBits = $clog2(Depth);

    logic [Bits-1:0] memory[Depth];
    logic [IndexBits-1:0] write_q, read_q;
    logic [IndexBits:0] fill_q;
    logic pop;
    assign pop = out_free && fill_q != 0;
    assign in_ready_o = !fill_q[IndexBits];

    always_ff @(posedge clk_i) begin
      if (push) memory[write_q] <= in_data_i;
      if (pop) out_data_o <= memory[read_q];
    end

    always_ff @(posedge clk_i) begin
      if (push) write_q <= write_q + 1'b1;
      if (pop) read_q <= read_q + 1'b1;
      if (push != pop) fill_q <= push ? fill_q + 1'b1 : fill_q - 1'b1;
      if (out_free) out_valid_o <= pop;
      if (!rst_ni) {write_q, read_q, fill_q, out_valid_o} <= '0;
    end
  end
endmodule
