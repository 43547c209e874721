// The streams of a narrow array or of dense records, from its pieces: the values, and if asked the
// shape, the scales and the offsets.
//
// It serves ten of nc_parser's rows: its own, and then one for each field of narrowcast.pb.Array.
// The streams end when the shape is full. Without a shape they end when a later field begins.
module nc_array_in #(
    parameter int Width = 5,
    parameter int Lanes = 8,
    parameter int Beats = 2,  // to a chunk
    parameter int Depth = 32,
    parameter bit IsVarint = 0,
    parameter bit Zigzag = 0,
    parameter logic [31:0] FormatId = 0,
    parameter bit HasShape = 0,
    parameter int ScaleStreams = 0,  // 1 for scales, 2 with offsets
    parameter int ScaleWidth = 8,
    parameter int ScaleLanes = 1,
    parameter int ScaleBeats = 10,
    parameter logic [31:0] Block = 0,  // as the schema says; 0 for a whole row or array
    parameter int WindowBytes = 16
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic [                        9:0] valid_i,
    output logic [                        9:0] ready_o,
    input  logic [                        9:0] hit_i,
    input  logic [nc_codec_pkg::EventBits-1:0] event_i,
    // verilator lint_off UNUSED
    input  logic [          8*WindowBytes-1:0] data_i,

    output logic                       out_valid_o,
    input  logic                       out_ready_i,
    output logic [Lanes*(Width+1)+1:0] out_beat_o,

    // The extents, one a beat. Rank 0 is an empty beat with `ends`.
    output logic        shape_valid_o,
    input  logic        shape_ready_i,
    output logic [34:0] shape_beat_o,

    // The scales' stream, and above it the offsets'.
    output logic [                                  1:0] scales_valid_o,
    input  logic [                                  1:0] scales_ready_i,
    output logic [2*(ScaleLanes*(ScaleWidth+1)+2)-1:0] scales_beat_o,
    // verilator lint_on UNUSED

    output logic        busy_o,
    output logic [39:0] fault_o
);
  localparam int Own = 0, Format = 1, Count = 2, Shape = 3, BlockSize = 4, Scales = 5, Offsets = 6;
  localparam int Payload = IsVarint ? 8 : 7, OtherPayload = IsVarint ? 7 : 8, Scalar = 9;
  localparam int ChunkBits = Beats * Lanes * (IsVarint ? 8 : Width);
  localparam int CountBits = $clog2(Beats * Lanes + 1);
  localparam int ScaleBeatBits = ScaleLanes * (ScaleWidth + 1) + 2;
  localparam bit IsScaled = ScaleStreams != 0;
  localparam bit HasOneScale = FormatId[10:9] == 1, IsMx = FormatId[13:12] == 2;

  logic closes, ends;
  logic [31:0] offset;
  logic [15:0] bytes;
  logic [63:0] value;
  assign {closes, ends, offset, bytes, value} = event_i;

  // The streams, from the values up: {offsets, scales, shape, values}.
  localparam logic [3:0] Streams = {ScaleStreams > 1, ScaleStreams > 0, HasShape, 1'b1};
  logic [3:0] wants, has_room, ending_q, ended_q;
  // verilator lint_off UNUSED
  logic [3:0] pushes;
  // verilator lint_on UNUSED

  logic has_format_q, has_payload_q, is_first_q, settles_q, block_fits_q;
  logic [1:0] has_scales_q;
  logic [31:0] count_q, block_q, extent_q, row_q, awaited, piece_offset_q;
  logic multiplies, has_shape, overflows, is_scalar, is_wrong;
  logic is_free, takes, piece_ends, is_passed;
  logic [9:0] gets;

  assign is_scalar = hit_i[Scalar] && value[6:0] != 0;
  assign wants =
      Streams & {hit_i[Offsets], hit_i[Scales], hit_i[Shape] || hit_i[Scalar], hit_i[Payload]};
  assign is_free = !multiplies && !settles_q && (ending_q & wants) == 0;
  // Only the start or the end of the array waits for all that the last one has left to do.
  assign takes = is_free && (wants & ~has_room) == 0 && !(valid_i[Own] && ending_q != 0);
  assign ready_o = {10{takes}};
  assign gets = takes ? valid_i & hit_i : '0;
  assign piece_ends = takes && valid_i[Format] && closes;
  assign is_passed = takes && valid_i[Own] && !hit_i[Own];
  assign pushes = ending_q |
      (wants & {gets[Offsets], gets[Scales], gets[Shape] || gets[Scalar], gets[Payload]});

  nc_shape_check u_shape_check (
      .clk_i,
      .rst_ni,
      .clear_i(is_passed && closes),
      .extent_i(gets[Shape] || (gets[Scalar] && is_scalar)),
      .piece_i(piece_ends),
      .value_i(closes ? count_q : hit_i[Scalar] ? 1 : value[31:0]),
      .busy_o(multiplies),
      .is_stated_o(has_shape),
      .awaited_o(awaited),
      .overflows_o(overflows)
  );

  logic [3:0] to_end;
  logic [7:0] error;
  logic is_open, is_dense_wrong;
  assign is_open = awaited != 0;

  always_comb begin
    to_end = '0;
    // The mark of a scalar may follow its one value.
    to_end[1] = piece_ends || ((gets[Payload] || gets[Scales]) && count_q != 1);
    if (settles_q ? has_shape && !is_open : is_passed && !is_open) to_end = '1;
    to_end &= Streams & ~ended_q;

    is_wrong = is_dense_wrong || overflows || (is_passed && closes && is_open) ||
               ((gets[Count] || gets[Shape]) && value[63:32] != 0) ||
               (piece_ends && count_q != 0 && !has_payload_q) ||
               (gets[Payload] && bytes != 0 && has_scales_q != Streams[3:2]);
    error = is_wrong ? nc_pkg::WrongCount : nc_pkg::Ok;
    if ((gets[Format] && value[31:0] != FormatId) || (gets[OtherPayload] && bytes != 0) ||
        (piece_ends && !has_format_q) || (IsScaled && gets[Payload] && !block_fits_q)) begin
      error = nc_pkg::WrongFormat;
    end
    if ((gets[Own] && ended_q[0]) || (gets[8:1] != 0 && has_payload_q) ||
        (gets[Payload] && !has_format_q) ||
        ((gets[Shape] || gets[Scalar]) && (!is_first_q || ended_q[1]))) begin
      error = nc_pkg::OutOfOrder;
    end
  end

  logic [39:0] fault_q, varint_fault;
  assign fault_o = IsVarint && varint_fault[39:32] != nc_pkg::Ok ? varint_fault : fault_q;

  always_ff @(posedge clk_i) begin
    fault_q <= {error, piece_offset_q};
    ending_q <= (ending_q & ~has_room) | to_end;
    ended_q <= ended_q | to_end;
    settles_q <= piece_ends;

    if (gets[Own]) begin
      {has_format_q, has_payload_q, has_scales_q, count_q, block_q} <= '0;
      piece_offset_q <= offset;
    end
    if (gets[Format]) has_format_q <= 1;
    if (gets[Count]) count_q <= value[31:0];
    if (gets[Shape] || gets[Scalar]) extent_q <= value[31:0];
    if (gets[BlockSize]) block_q <= value[63:32] != 0 ? '1 : value[31:0];
    if (gets[Scales] && bytes != 0) has_scales_q[0] <= Streams[2];
    if (gets[Offsets] && bytes != 0) has_scales_q[1] <= Streams[3];
    if (gets[Payload] && ends) has_payload_q <= 1;
    if (piece_ends) is_first_q <= 0;
    if (is_passed && closes) {ended_q, is_first_q} <= 5'b1;

    // Any two block sizes that cover a whole row give the same blocks.
    if (!has_shape || is_first_q) row_q <= !has_shape ? count_q : HasOneScale ? awaited : extent_q;
    block_fits_q <= block_q == Block || (block_q == 0 && IsMx) ||
        ((block_q == 0 || block_q >= row_q) && (Block == 0 || row_q <= Block));

    if (!rst_ni) begin
      {fault_q[39:32], ending_q, ended_q, settles_q} <= '0;
      is_first_q <= 1;
    end
  end

  logic [CountBits-1:0] chunk_count;

  if (IsVarint) begin : gen_varint
    assign {chunk_count, is_dense_wrong} = {bytes[CountBits-1:0], 1'b0};
  end else begin : gen_dense
    nc_dense_check #(
        .Width (Width),
        .Values(Beats * Lanes)
    ) u_check (
        .clk_i,
        .rst_ni,
        .start_i(gets[Own] || gets[Count]),
        .count_i(hit_i[Count] ? value[31:0] : '0),
        .chunk_i(gets[Payload]),
        .data_i(data_i[ChunkBits-1:0]),
        .bytes_i(bytes),
        .ends_i(ends),
        .count_o(chunk_count),
        .is_wrong_o(is_dense_wrong)
    );
  end

  // A scaled array's beats do not wait, or its values could wait for scales that wait for them.
  nc_unpacker #(
      .Width(Width),
      .Lanes(Lanes),
      .Beats(Beats),
      .Depth(Depth),
      .IsVarint(IsVarint),
      .Zigzag(Zigzag),
      .ChecksCount(1),
      .MarksEnds(IsScaled),
      .Waits(!IsScaled)
  ) u_values (
      .clk_i,
      .rst_ni,
      .in_valid_i(pushes[0] && (ending_q[0] || bytes != 0 || count_q != 0)),
      .in_ready_o(has_room[0]),
      .in_data_i(data_i[ChunkBits-1:0]),
      .in_count_i(ending_q[0] ? '0 : chunk_count),
      .in_ends_i(!ending_q[0] && ends),
      .in_last_i(ending_q[0]),
      .in_offset_i(offset),
      .in_expected_i(count_q),
      .out_valid_o,
      .out_ready_i,
      .out_beat_o,
      .busy_o,
      .fault_o(varint_fault)
  );

  // verilator lint_off PINCONNECTEMPTY
  if (HasShape) begin : gen_shape
    nc_unpacker #(
        .Width(32),
        .Lanes(1),
        .Beats(1),
        .MarksEnds(1)
    ) u_shape (
        .clk_i,
        .rst_ni,
        .in_valid_i(pushes[1]),
        .in_ready_o(has_room[1]),
        .in_data_i(value[31:0]),
        .in_count_i(!ending_q[1] && hit_i[Shape]),
        .in_ends_i(!ending_q[1] && is_scalar),
        .in_last_i(ending_q[1]),
        .in_offset_i(32'b0),
        .in_expected_i(32'b0),
        .out_valid_o(shape_valid_o),
        .out_ready_i(shape_ready_i),
        .out_beat_o(shape_beat_o),
        .busy_o(),
        .fault_o()
    );
  end else begin : gen_no_shape
    assign {has_room[1], shape_valid_o, shape_beat_o} = {1'b1, 36'b0};
  end

  for (genvar i = 0; i < 2; i++) begin : gen_scales
    if (i < ScaleStreams) begin : gen_stream
      nc_unpacker #(
          .Width(ScaleWidth),
          .Lanes(ScaleLanes),
          .Beats(ScaleBeats),
          .Depth(Depth),
          .MarksEnds(1),
          .Waits(0)
      ) u_scales (
          .clk_i,
          .rst_ni,
          .in_valid_i(pushes[2+i] && (ending_q[2+i] || bytes != 0)),
          .in_ready_o(has_room[2+i]),
          .in_data_i(data_i[ScaleBeats*ScaleLanes*ScaleWidth-1:0]),
          .in_count_i(ending_q[2+i] ?
              '0 : bytes[$clog2(ScaleWidth/8)+:$clog2(ScaleBeats*ScaleLanes+1)]),
          .in_ends_i(!ending_q[2+i] && ends),
          .in_last_i(ending_q[2+i]),
          .in_offset_i(32'b0),
          .in_expected_i(32'b0),
          .out_valid_o(scales_valid_o[i]),
          .out_ready_i(scales_ready_i[i]),
          .out_beat_o(scales_beat_o[i*ScaleBeatBits+:ScaleBeatBits]),
          .busy_o(),
          .fault_o()
      );
    end else begin : gen_none
      assign {has_room[2+i], scales_valid_o[i]} = 2'b10;
      assign scales_beat_o[i*ScaleBeatBits+:ScaleBeatBits] = '0;
    end
  end
  // verilator lint_on PINCONNECTEMPTY
endmodule
