// Writes a narrow array or dense records as pieces, from the streams that nc_array_in gives.
// nc_run_out explains the turn, and where pieces are cut; a scaled array's are cut at `ends`.
module nc_array_out #(
    parameter int Number = 1,
    parameter int Width = 5,
    parameter int Lanes = 8,
    parameter int Beats = 2,
    parameter int Depth = 32,
    parameter bit IsVarint = 0,
    parameter bit Zigzag = 0,
    parameter logic [31:0] FormatId = 0,
    parameter bit HasShape = 0,
    parameter int ScaleStreams = 0,
    parameter int ScaleWidth = 8,
    parameter int ScaleLanes = 1,
    parameter int ScaleBeats = 10,
    parameter logic [31:0] Block = 0,
    parameter int MostChunks = 0,
    parameter int DataBytes = 16
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                       in_valid_i,
    output logic                       in_ready_o,
    input  logic [Lanes*(Width+1)+1:0] in_beat_i,

    // verilator lint_off UNUSED
    input  logic        shape_valid_i,
    output logic        shape_ready_o,
    input  logic [34:0] shape_beat_i,

    input  logic [                                1:0] scales_valid_i,
    output logic [                                1:0] scales_ready_o,
    input  logic [2*(ScaleLanes*(ScaleWidth+1)+2)-1:0] scales_beat_i,
    // verilator lint_on UNUSED

    input  logic grant_i,
    input  logic yield_i,
    output logic offers_o,
    output logic urgent_o,
    output logic pause_o,
    output logic done_o,

    output logic                            op_valid_o,
    input  logic                            op_ready_i,
    output logic [nc_codec_pkg::OpBits-1:0] op_o,
    output logic [         8*DataBytes-1:0] data_o,

    output logic [39:0] fault_o
);
  localparam int OpBits = nc_codec_pkg::OpBits;
  localparam int ScaleBeatBits = ScaleLanes * (ScaleWidth + 1) + 2;
  localparam bit IsScaled = ScaleStreams != 0;

  // A piece's steps, in order. Drain takes the empty beats that end the streams.
  localparam logic [3:0] Idle = 0, Format = 1, Shape = 2, BlockSize = 3, Count = 4, Scales = 5;
  localparam logic [3:0] Offsets = 6, Values = 7, CountEnd = 8, End = 9, Drain = 10;
  logic [3:0] step_q, next_step;

  // The runs, from the values up: {offsets, scales, values}.
  localparam logic [2:0] Runs = {ScaleStreams > 1, ScaleStreams > 0, 1'b1};
  logic [2:0] grant, offers, urgent, pause, done, starts, is_ragged, run_valid, open_q;
  logic [3*OpBits-1:0] run_op;
  logic [3*8*DataBytes-1:0] run_data;
  logic [31:0] count;

  // verilator lint_off PINCONNECTEMPTY
  nc_run_out #(
      .Number(IsVarint ? 8 : 7),
      .Width(Width),
      .Lanes(Lanes),
      .Beats(Beats),
      .Depth(Depth),
      .IsVarint(IsVarint),
      .Zigzag(Zigzag),
      .IsCutAtEnds(IsScaled),
      .Pauses(1),
      .MostChunks(MostChunks),
      .DataBytes(DataBytes)
  ) u_values (
      .clk_i,
      .rst_ni,
      .in_valid_i,
      .in_ready_o,
      .in_beat_i,
      .grant_i(grant[0]),
      .yield_i,
      .offers_o(offers[0]),
      .urgent_o(urgent[0]),
      .pause_o(pause[0]),
      .done_o(done[0]),
      .op_valid_o(run_valid[0]),
      .op_ready_i,
      .op_o(run_op[0+:OpBits]),
      .data_o(run_data[0+:8*DataBytes]),
      .starts_o(starts[0]),
      .count_o(count),
      .is_ragged_o(is_ragged[0])
  );

  for (genvar i = 1; i < 3; i++) begin : gen_scales
    if (Runs[i]) begin : gen_run
      nc_run_out #(
          .Number(4 + i),
          .Width(ScaleWidth),
          .Lanes(ScaleLanes),
          .Beats(ScaleBeats),
          .Depth(Depth),
          .IsCutAtEnds(1),
          .Pauses(1),
          .DataBytes(DataBytes)
      ) u_scales (
          .clk_i,
          .rst_ni,
          .in_valid_i(scales_valid_i[i-1]),
          .in_ready_o(scales_ready_o[i-1]),
          .in_beat_i(scales_beat_i[(i-1)*ScaleBeatBits+:ScaleBeatBits]),
          .grant_i(grant[i]),
          .yield_i(1'b0),
          .offers_o(offers[i]),
          .urgent_o(urgent[i]),
          .pause_o(pause[i]),
          .done_o(done[i]),
          .op_valid_o(run_valid[i]),
          .op_ready_i,
          .op_o(run_op[i*OpBits+:OpBits]),
          .data_o(run_data[i*8*DataBytes+:8*DataBytes]),
          .starts_o(starts[i]),
          .count_o(),
          .is_ragged_o(is_ragged[i])
      );
    end else begin : gen_none
      assign {scales_ready_o[i-1], offers[i], urgent[i], pause[i], done[i], run_valid[i], starts[i],
          is_ragged[i]} = '0;
      assign {run_op[i*OpBits+:OpBits], run_data[i*8*DataBytes+:8*DataBytes]} = '0;
    end
  end
  // verilator lint_on PINCONNECTEMPTY

  logic shape_valid, shape_pop, shape_last, is_scalar, has_extent, needs_shape_q;
  logic [31:0] extent;

  if (HasShape) begin : gen_shape
    nc_fifo #(
        .Bits(35)
    ) u_shape (
        .clk_i,
        .rst_ni,
        .in_valid_i (shape_valid_i),
        .in_ready_o (shape_ready_o),
        .in_data_i  (shape_beat_i),
        .out_valid_o(shape_valid),
        .out_ready_i(shape_pop),
        .out_data_o ({shape_last, is_scalar, has_extent, extent})
    );
  end else begin : gen_no_shape
    assign {shape_ready_o, shape_valid, shape_last, is_scalar, has_extent, extent} = '0;
  end

  // Without values there is a piece only for the sake of its shape.
  logic is_idle, has_values, has_values_q, states_shape, opens, skips, own_valid, moves_on;
  logic [OpBits-1:0] own_op;

  assign is_idle = grant_i && step_q == Idle;
  assign states_shape = needs_shape_q && shape_valid && (has_extent || is_scalar);
  assign has_values = starts[1:0] != 0;
  assign offers_o = (offers[0] || has_values) && (!needs_shape_q || shape_valid);
  assign urgent_o = offers_o && urgent != 0;
  assign opens = is_idle && (needs_shape_q ? offers_o && states_shape : has_values);
  assign skips = is_idle && !needs_shape_q && offers[0] && !has_values;
  assign shape_pop = op_ready_i && needs_shape_q && (step_q == Shape || (is_idle && !states_shape));
  assign grant = open_q & (step_q == Drain ?
      3'b110 : {step_q == Offsets, step_q == Scales, step_q == Values || skips});
  assign pause_o = is_idle && !offers_o && yield_i;
  assign done_o = step_q == Drain && open_q == 0;

  function automatic logic [OpBits-1:0] number_op(input logic [28:0] number,
      input logic [31:0] value);
    number_op = {nc_codec_pkg::OpNumber, number, nc_codec_pkg::WireVarint, 32'b0, value};
  endfunction

  always_comb begin
    {own_valid, moves_on, own_op, next_step} = {1'b1, op_ready_i, OpBits'(0), step_q + 1'b1};
    case (step_q)
      Idle: begin
        {own_valid, moves_on} = {opens, opens && op_ready_i};
        if (opens) own_op = {nc_codec_pkg::OpOpen, 29'(Number), nc_codec_pkg::WireLength, 64'b0};
      end
      Format: begin
        own_op = number_op(1, FormatId);
        if (!needs_shape_q) next_step = !has_values_q ? End : Block != 0 ? BlockSize : Count;
      end
      Shape: begin
        own_op = has_extent ? number_op(3, extent) : number_op(9, 1);
        {own_valid, moves_on} = {states_shape, op_ready_i && shape_valid && shape_last};
        next_step = !has_values_q ? End : Block != 0 ? BlockSize : Count;
      end
      BlockSize: own_op = number_op(4, Block);
      Count: begin
        own_op = {nc_codec_pkg::OpOpen, 29'd2, nc_codec_pkg::WireVarint, 64'b0};
        if (!IsScaled) next_step = Values;
      end
      Scales, Offsets, Values: begin
        {own_valid, moves_on} = {1'b0, (pause | done) != 0};
        if (ScaleStreams == 1 && step_q == Scales) next_step = Values;
      end
      CountEnd: own_op = {nc_codec_pkg::OpCloseWith, 64'b0, count};
      End: begin
        own_op = {nc_codec_pkg::OpClose, 96'b0};
        next_step = open_q[0] ? Idle : Drain;
      end
      default: {own_valid, moves_on, next_step} = {1'b0, done_o, Idle};
    endcase
  end

  assign op_valid_o = own_valid || run_valid != 0;
  assign op_o = own_op | run_op[0+:OpBits] | run_op[OpBits+:OpBits] | run_op[2*OpBits+:OpBits];
  assign data_o = run_data[0+:8*DataBytes] | run_data[8*DataBytes+:8*DataBytes] |
      run_data[16*DataBytes+:8*DataBytes];

  logic lacks_scales, has_spare_scales;
  assign lacks_scales = step_q == Count && open_q != Runs;
  assign has_spare_scales = step_q == Drain && (grant & starts) != 0;

  always_ff @(posedge clk_i) begin
    if (moves_on) step_q <= next_step;
    if (step_q == Idle) has_values_q <= has_values;
    if (skips && done[0]) step_q <= Drain;
    if (shape_pop && shape_valid && shape_last) needs_shape_q <= 0;
    open_q <= open_q & ~done;
    if (!rst_ni || done_o) {step_q, open_q, needs_shape_q} <= {Idle, Runs, HasShape};

    fault_o <= '0;
    if (rst_ni && (is_ragged != 0 || lacks_scales || has_spare_scales)) begin
      fault_o[39:32] <= nc_pkg::BadOutput;
    end
  end

  logic unused;
  assign unused = &offers[2:1];
endmodule
