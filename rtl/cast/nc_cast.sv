// Casts Lanes values a cycle from one format to another, with the bits of number/convert.h.
//
// A beat a cycle, after nc_cast_pkg::latency() cycles. out_fault_o says that a value among the
// first out_count_o does not fit, and has become 0. The count and the side bits pass through.
module nc_cast #(
    parameter int FromId = nc_cast_pkg::Float32,
    parameter int ToId = nc_cast_pkg::Float16,
    parameter int Rounding = nc_cast_pkg::ApTrn,
    parameter int OverflowMode = nc_cast_pkg::ApChecked,
    parameter int Overflow = nc_cast_pkg::OverflowError,
    parameter bit IsInteger = 0,
    parameter int Lanes = 1,
    parameter int SideBits = 1,
    localparam int FromWidth = nc_cast_pkg::width(FromId),
    localparam int ToWidth = nc_cast_pkg::width(ToId),
    localparam int CountBits = $clog2(Lanes + 1)
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic in_valid_i,
    output logic in_ready_o,
    input  logic [Lanes*FromWidth-1:0] in_data_i,
    input  logic [CountBits-1:0] in_count_i,
    input  logic [SideBits-1:0] in_side_i,

    output logic out_valid_o,
    input  logic out_ready_i,
    output logic [Lanes*ToWidth-1:0] out_data_o,
    output logic [CountBits-1:0] out_count_o,
    output logic [SideBits-1:0] out_side_o,
    output logic out_fault_o
);
  nc_cast_lanes #(
      .FromId(FromId),
      .ToId(ToId),
      .Rounding(Rounding),
      .OverflowMode(OverflowMode),
      .Overflow(Overflow),
      .IsInteger(IsInteger),
      .Lanes(Lanes),
      .SideBits(SideBits)
  ) lanes (
      .in_scales_i({nc_cast_pkg::mx_scales(Lanes) {8'b0}}),
      .*
  );
endmodule
