// A memory that an accelerator writes in any order, and then sends as a stream's packet.
//
// While free_o is set, write_i stores a word of Lanes values, and send_i sends the first count_i
// values, those of the same cycle's write among them.
module nc_ram_out #(
    parameter int Width = 8,
    parameter int Lanes = 4,
    parameter int Words = 32
) (
    input logic clk_i,
    input logic rst_ni,

    output logic                     free_o,
    input  logic                     write_i,
    input  logic [$clog2(Words)-1:0] address_i,
    input  logic [  Lanes*Width-1:0] data_i,
    input  logic                     send_i,
    input  logic [             31:0] count_i,

    output logic                       out_valid_o,
    input  logic                       out_ready_i,
    output logic [Lanes*(Width+1)+1:0] out_beat_o,

    output logic [39:0] fault_o
);
  localparam int CountBits = $clog2(Words * Lanes + 1);

  logic [Lanes*Width-1:0] memory[Words];
  logic [Lanes*Width-1:0] data_q;
  logic [$clog2(Words)-1:0] read_q;
  logic [CountBits-1:0] left_q;
  logic [Lanes-1:0] mask_q;
  logic advances, reads, is_final, last_q;

  assign advances = !out_valid_o || out_ready_i;
  assign reads = advances && !free_o;
  assign is_final = left_q <= CountBits'(Lanes);
  assign out_beat_o = {last_q, 1'b0, mask_q, data_q};

  always_ff @(posedge clk_i) begin
    if (free_o && write_i) memory[address_i] <= data_i;
    if (reads) data_q <= memory[read_q];
  end

  always_ff @(posedge clk_i) begin
    if (advances) out_valid_o <= reads;
    if (reads) begin
      {last_q, free_o, mask_q} <= {is_final, is_final, ~({Lanes{1'b1}} << left_q)};
      {read_q, left_q} <= {read_q + 1'b1, left_q - CountBits'(Lanes)};
    end
    if (free_o && send_i) begin
      {free_o, read_q, left_q} <= {1'b0, $bits(read_q)'(0), count_i[CountBits-1:0]};
    end
    fault_o <= {rst_ni && free_o && send_i && count_i > Words * Lanes ?
        nc_pkg::BadOutput : nc_pkg::Ok, 32'b0};
    if (!rst_ni) {free_o, out_valid_o} <= 2'b10;
  end
endmodule
