// Makes a field's beats, and drops the empty ones that mark nothing. A beat a cycle, after one.
//
// A field's end is known only when the next begins. With Waits, each beat waits for the one after
// it, so that `last` comes with the last values and not on an empty beat.
module nc_closer #(
    parameter int Width = 5,
    parameter int Lanes = 2,
    parameter bit Waits = 1
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                       in_valid_i,
    output logic                       in_ready_o,
    input  logic [    Lanes*Width-1:0] in_data_i,
    input  logic [$clog2(Lanes+1)-1:0] in_count_i,
    input  logic                       in_ends_i,
    input  logic                       in_last_i,

    output logic                       out_valid_o,
    input  logic                       out_ready_i,
    output logic [Lanes*(Width+1)+1:0] out_beat_o
);
  logic held_q, last_q, ends_q, is_empty, joins;
  logic [Lanes-1:0] mask_q;
  logic [Lanes*Width-1:0] data_q;

  assign is_empty = in_count_i == 0 && !in_ends_i;
  assign joins = Waits && held_q && !last_q && is_empty;
  assign out_valid_o = held_q && (!Waits || last_q || (in_valid_i && !is_empty));
  assign in_ready_o = !held_q || joins || out_ready_i;
  assign out_beat_o = {last_q, ends_q, mask_q, data_q};

  always_ff @(posedge clk_i) begin
    if (out_valid_o && out_ready_i) held_q <= 0;
    if (in_valid_i && in_ready_o) begin
      last_q <= in_last_i;
      if (!joins) begin
        held_q <= !is_empty || in_last_i;
        {ends_q, mask_q, data_q} <= {in_ends_i, ~({Lanes{1'b1}} << in_count_i), in_data_i};
      end
    end
    if (!rst_ni) held_q <= 0;
  end
endmodule
