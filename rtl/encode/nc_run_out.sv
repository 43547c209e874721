// Writes a field's stream as records with a length: strings, packed numbers, or a piece's payload.
//
// Like every writer of a field, it has the turn while grant_i is set, and gives zeros otherwise.
// With IsCutAtEnds a record is what `ends` closes. Otherwise a record runs to the packet's end, but
// for a cut after a ragged chunk, after MostChunks, or to let a field with a full FIFO go on.
module nc_run_out #(
    parameter int Number = 1,
    parameter int Width = 8,
    parameter int Lanes = 8,
    parameter int Beats = 2,
    parameter int Depth = 32,
    parameter bit IsVarint = 0,
    parameter bit Zigzag = 0,
    parameter bit SignExtend = 0,
    parameter bit IsCutAtEnds = 0,
    parameter bit WritesEmpty = 0,  // an `ends` with no bytes is a record too
    parameter bit Pauses = 0,  // gives up the turn after each record
    parameter int MostChunks = 0,  // 0, or a power of two
    parameter int DataBytes = 16  // of the framer
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                       in_valid_i,
    output logic                       in_ready_o,
    input  logic [Lanes*(Width+1)+1:0] in_beat_i,

    input  logic grant_i,
    input  logic yield_i,   // another field waits
    output logic offers_o,  // it could use the turn
    output logic urgent_o,  // and holds the accelerator up
    output logic pause_o,   // gives the turn back
    output logic done_o,    // for good, in this message

    output logic                          op_valid_o,
    input  logic                          op_ready_i,
    output logic [nc_codec_pkg::OpBits-1:0] op_o,
    output logic [       8*DataBytes-1:0] data_o,

    output logic        starts_o,    // the turn would begin with a record
    output logic [31:0] count_o,     // the values of the latest record
    output logic        is_ragged_o  // a record that only `ends` may cut has a gap
);
  localparam int ChunkBytes =
      IsVarint ? nc_codec_pkg::max(2 * Lanes, 10) : Beats * Lanes * Width / 8;
  localparam logic [31:0] Tag = {29'(Number), nc_codec_pkg::WireLength};

  logic valid, pop, has_bytes, may_cut, must_cut, ends, last, is_full;
  logic [8*ChunkBytes-1:0] data;
  logic [15:0] bytes, count;

  nc_packer #(
      .Width(Width),
      .Lanes(Lanes),
      .Beats(Beats),
      .Depth(Depth),
      .IsVarint(IsVarint),
      .Zigzag(Zigzag),
      .SignExtend(SignExtend),
      .ChunkBytes(ChunkBytes)
  ) u_packer (
      .clk_i,
      .rst_ni,
      .in_valid_i,
      .in_ready_o,
      .in_beat_i,
      .out_valid_o(valid),
      .out_ready_i(pop),
      .out_data_o(data),
      .out_bytes_o(bytes),
      .out_count_o(count),
      .out_has_bytes_o(has_bytes),
      .out_may_cut_o(may_cut),
      .out_must_cut_o(must_cut),
      .out_ends_o(ends),
      .out_last_o(last),
      .is_full_o(is_full)
  );

  logic in_data_q, closing_q, was_last_q, may_cut_q, is_idle, opens, cuts, is_long;
  logic [$clog2(MostChunks+2)-1:0] chunks_q;

  assign is_idle = grant_i && !in_data_q && !closing_q;
  assign starts_o = valid && (has_bytes || (WritesEmpty && ends));
  assign opens = is_idle && starts_o;
  assign pop = valid && op_ready_i && (in_data_q || (is_idle && !starts_o));
  assign is_long = count_o[31] || (MostChunks != 0 && chunks_q[$clog2(MostChunks)]);
  assign cuts = IsCutAtEnds ? valid && (last || ends) :
      valid ? last || must_cut || (may_cut && is_long) : may_cut_q && yield_i;

  assign offers_o = valid;
  assign urgent_o = valid && is_full;
  assign done_o = op_ready_i && (closing_q ? was_last_q : is_idle && valid && !starts_o && last);
  assign pause_o = closing_q ? Pauses && op_ready_i && !was_last_q : is_idle && !valid && yield_i;

  assign op_valid_o = opens || (in_data_q && valid && has_bytes) || closing_q;
  assign op_o = opens ? {nc_codec_pkg::OpOpen, Tag, 64'b0} :
      in_data_q ? {nc_codec_pkg::OpData, 80'b0, bytes} :
      closing_q ? {nc_codec_pkg::OpClose, 96'b0} : '0;
  assign data_o = in_data_q ? (8 * DataBytes)'(data) : '0;

  always_ff @(posedge clk_i) begin
    is_ragged_o <= IsCutAtEnds && in_data_q && valid && must_cut && !cuts;
    if (op_ready_i) begin
      if (opens) {in_data_q, may_cut_q, count_o, chunks_q} <= {2'b10, 32'b0, $bits(chunks_q)'(0)};
      if (in_data_q && valid) begin
        count_o <= count_o + 32'(count);
        chunks_q <= chunks_q + 1'b1;
        may_cut_q <= may_cut;
      end
      was_last_q <= valid && last;
      closing_q  <= in_data_q && cuts;
      if (in_data_q && cuts) in_data_q <= 0;
    end
    if (!rst_ni) {in_data_q, closing_q, is_ragged_o} <= '0;
  end
endmodule
