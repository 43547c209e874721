// Cuts each chunk of up to Beats * Lanes values into beats of Lanes. An empty chunk gives an empty
// beat. Combinational; a beat a cycle.
module nc_divider #(
    parameter int Width = 5,
    parameter int Lanes = 2,
    parameter int Beats = 4
) (
    // verilator lint_off UNUSED
    input logic clk_i,
    input logic rst_ni,
    // verilator lint_on UNUSED

    input  logic                             in_valid_i,
    output logic                             in_ready_o,
    input  logic [    Beats*Lanes*Width-1:0] in_data_i,
    input  logic [$clog2(Beats*Lanes+1)-1:0] in_count_i,

    output logic                             out_valid_o,
    input  logic                             out_ready_i,
    output logic [          Lanes*Width-1:0] out_data_o,
    output logic [      $clog2(Lanes+1)-1:0] out_count_o,
    output logic [$clog2(Beats*Lanes+1)-1:0] out_first_o,  // the index of its lane 0 in the chunk
    output logic                             out_final_o   // the chunk's last beat
);
  localparam int CountBits = $clog2(Beats * Lanes + 1);

  assign out_valid_o = in_valid_i;
  assign in_ready_o  = out_ready_i && out_final_o;

  if (Beats == 1) begin : gen_whole
    assign {out_data_o, out_count_o, out_first_o} = {in_data_i, in_count_i, CountBits'(0)};
    assign out_final_o = 1;
  end else begin : gen_parts
    logic [$clog2(Beats)-1:0] index_q;
    logic [CountBits-1:0] next_first_q;

    assign out_final_o = in_count_i <= next_first_q;
    assign out_data_o  = in_data_i[index_q*(Lanes*Width)+:Lanes*Width];
    assign out_count_o =
        $clog2(Lanes + 1)'(out_final_o ? in_count_i - out_first_o : CountBits'(Lanes));

    always_ff @(posedge clk_i) begin
      if (in_valid_i && out_ready_i) begin
        index_q <= index_q + 1'b1;
        out_first_o <= next_first_q;
        next_first_q <= next_first_q + CountBits'(Lanes);
      end
      if (!rst_ni || (in_valid_i && in_ready_o)) begin
        {index_q, out_first_o} <= '0;
        next_first_q <= CountBits'(Lanes);
      end
    end
  end
endmodule
