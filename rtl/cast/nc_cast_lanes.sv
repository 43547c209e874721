// Casting lanes side by side, as a stream. Each 32 lanes may share a scale.
//
// A beat a cycle, after nc_cast_pkg::latency() cycles. in_ready_o and the outputs are registers.
module nc_cast_lanes #(
    parameter int FromId = nc_cast_pkg::Float32,
    parameter int ToId = nc_cast_pkg::Float16,
    parameter int Rounding = nc_cast_pkg::ApTrn,
    parameter int OverflowMode = nc_cast_pkg::ApChecked,
    parameter int Overflow = nc_cast_pkg::OverflowError,
    parameter bit IsInteger = 0,
    parameter int Scaling = nc_cast_pkg::Unscaled,
    parameter int Lanes = 1,
    parameter int SideBits = 1,
    localparam int FromWidth = nc_cast_pkg::width(FromId),
    localparam int ToWidth = nc_cast_pkg::width(ToId),
    localparam int Scales = nc_cast_pkg::mx_scales(Lanes),
    localparam int CountBits = $clog2(Lanes + 1)
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic in_valid_i,
    output logic in_ready_o,
    input  logic [Lanes*FromWidth-1:0] in_data_i,
    input  logic [CountBits-1:0] in_count_i,
    input  logic [Scales*8-1:0] in_scales_i,
    input  logic [SideBits-1:0] in_side_i,

    output logic out_valid_o,
    input  logic out_ready_i,
    output logic [Lanes*ToWidth-1:0] out_data_o,
    output logic [CountBits-1:0] out_count_o,
    output logic [SideBits-1:0] out_side_o,
    output logic out_fault_o
);
  if (!nc_cast_pkg::is_format(FromId) || !nc_cast_pkg::is_format(ToId)) begin : gen_bad_id
    $error("FromId and ToId must be the ids of formats");
  end
  if (Rounding < 0 || Rounding > nc_cast_pkg::ApRndConv || OverflowMode < 0 ||
      OverflowMode > nc_cast_pkg::ApSatSym || Overflow < 0 ||
      Overflow > nc_cast_pkg::OverflowNative) begin : gen_bad_rule
    $error("Rounding, OverflowMode and Overflow must be among the constants of nc_cast_pkg");
  end
  if (Lanes < 1 || SideBits < 1) begin : gen_bad_size
    $error("Lanes and SideBits must be at least 1");
  end

  localparam int Stages = nc_cast_pkg::latency(FromId, ToId, Scaling) - 1;

  logic [Lanes*ToWidth-1:0] codes;
  logic [Lanes-1:0] faults;

  for (genvar i = 0; i < Lanes; i++) begin : gen_lane
    nc_cast_lane #(
        .FromId(FromId),
        .ToId(ToId),
        .Rounding(Rounding),
        .OverflowMode(OverflowMode),
        .Overflow(Overflow),
        .IsInteger(IsInteger),
        .Scaling(Scaling)
    ) lane (
        .clk_i,
        .enable_i(in_ready_o),
        .code_i  (in_data_i[i*FromWidth+:FromWidth]),
        .scale_i (in_scales_i[i/nc_cast_pkg::MxBlock*8+:8]),
        .code_o  (codes[i*ToWidth+:ToWidth]),
        .fault_o (faults[i])
    );
  end

  logic [Stages-1:0] valid_q;
  logic [CountBits-1:0] count;
  logic [SideBits-1:0] side;
  logic in_refused, refused, fault;
  assign fault = refused || (faults & ~({Lanes{1'b1}} << count)) != '0;

  // Packing refuses a block that is not finite, even if its elements have a NaN.
  always_comb begin
    in_refused = 0;
    for (int i = 0; i < Scales; i++) in_refused = in_refused || &in_scales_i[i*8+:8];
    in_refused = in_refused && Scaling == nc_cast_pkg::Divide && in_count_i != '0;
  end

  always_ff @(posedge clk_i) begin
    if (in_ready_o) valid_q <= {valid_q[Stages-2:0], in_valid_i};
    if (!rst_ni) valid_q <= '0;
  end

  nc_cast_delay #(
      .Bits  (1 + CountBits + SideBits),
      .Cycles(Stages)
  ) beside (
      .clk_i,
      .enable_i(in_ready_o),
      .data_i  ({in_refused, in_count_i, in_side_i}),
      .data_o  ({refused, count, side})
  );
  nc_fifo #(
      .Bits (1 + CountBits + SideBits + Lanes * ToWidth),
      .Depth(0)
  ) slice (
      .clk_i,
      .rst_ni,
      .in_valid_i(valid_q[Stages-1]),
      .in_ready_o,
      .in_data_i ({fault, count, side, codes}),
      .out_valid_o,
      .out_ready_i,
      .out_data_o({out_fault_o, out_count_o, out_side_o, out_data_o})
  );
endmodule
