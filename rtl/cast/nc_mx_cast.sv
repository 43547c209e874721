// Gives each block of a stream its scale, and casts from MX elements to float32 or the other way.
//
// A beat a cycle, after nc_cast_pkg::latency() cycles. A scale can be used a cycle after it came.
module nc_mx_cast #(
    parameter int ElementId = nc_cast_pkg::Float8E4m3fn,
    parameter bit Packs = 0,
    parameter int Overflow = nc_cast_pkg::OverflowError,
    parameter int Lanes = 1,
    parameter int SideBits = 1,
    localparam int FromId = Packs ? nc_cast_pkg::Float32 : ElementId,
    localparam int ToId = Packs ? ElementId : nc_cast_pkg::Float32,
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
    input  logic in_row_end_i,
    input  logic [SideBits-1:0] in_side_i,

    input  logic scale_valid_i,
    output logic scale_ready_o,
    input  logic [Scales*8-1:0] scale_data_i,

    output logic out_valid_o,
    input  logic out_ready_i,
    output logic [Lanes*ToWidth-1:0] out_data_o,
    output logic [CountBits-1:0] out_count_o,
    output logic [SideBits-1:0] out_side_o,
    output logic out_fault_o
);
  if (!nc_cast_pkg::is_mx_element(ElementId)) begin : gen_bad_element
    $error("ElementId must be the id of an MX type or of its element");
  end

  logic [Scales*8-1:0] scales;
  logic has_scales, empty, can_start, lanes_ready, taken, ends_block;
  assign empty = in_count_i == '0;
  assign can_start = has_scales || empty;
  assign in_ready_o = lanes_ready && can_start;
  assign taken = in_valid_i && in_ready_o;

  nc_mx_blocks #(
      .Lanes(Lanes)
  ) blocks (
      .clk_i,
      .rst_ni,
      .taken_i(taken),
      .empty_i(empty),
      .row_end_i(in_row_end_i),
      .ends_o(ends_block)
  );
  nc_fifo #(
      .Bits (Scales * 8),
      .Depth(0)
  ) held (
      .clk_i,
      .rst_ni,
      .in_valid_i (scale_valid_i),
      .in_ready_o (scale_ready_o),
      .in_data_i  (scale_data_i),
      .out_valid_o(has_scales),
      .out_ready_i(taken && ends_block),
      .out_data_o (scales)
  );
  nc_cast_lanes #(
      .FromId(FromId),
      .ToId(ToId),
      .Rounding(nc_cast_pkg::ApRndConv),
      .Overflow(Overflow),
      .Scaling(Packs ? nc_cast_pkg::Divide : nc_cast_pkg::Multiply),
      .Lanes(Lanes),
      .SideBits(SideBits)
  ) lanes (
      .in_valid_i (in_valid_i && can_start),
      .in_ready_o (lanes_ready),
      .in_scales_i(scales),
      .*
  );
endmodule
