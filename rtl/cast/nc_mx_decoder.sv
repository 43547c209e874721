// MX elements and their scales as float32 values, with the bits that unpacking gives.
//
// A beat a cycle, after nine cycles. Blocks restart at a row's end, and only there may a beat be
// short or empty. A transfer of scales serves one block, or above 32 lanes the blocks of one beat.
// out_fault_o says that a value is too large for float32, unless Overflow allows that.
module nc_mx_decoder #(
    parameter int ElementId = nc_cast_pkg::Float8E4m3fn,
    parameter int Lanes = 1,
    parameter int SideBits = 1,
    parameter int Overflow = nc_cast_pkg::OverflowError,
    localparam int Width = nc_cast_pkg::width(ElementId),
    localparam int Scales = nc_cast_pkg::mx_scales(Lanes),
    localparam int CountBits = $clog2(Lanes + 1)
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic in_valid_i,
    output logic in_ready_o,
    input  logic [Lanes*Width-1:0] in_data_i,
    input  logic [CountBits-1:0] in_count_i,
    input  logic in_row_end_i,
    input  logic [SideBits-1:0] in_side_i,

    input  logic scale_valid_i,
    output logic scale_ready_o,
    input  logic [Scales*8-1:0] scale_data_i,

    output logic out_valid_o,
    input  logic out_ready_i,
    output logic [Lanes*32-1:0] out_data_o,
    output logic [CountBits-1:0] out_count_o,
    output logic [SideBits-1:0] out_side_o,
    output logic out_fault_o
);
  nc_mx_cast #(
      .ElementId(ElementId),
      .Overflow(Overflow),
      .Lanes(Lanes),
      .SideBits(SideBits)
  ) unpacker (.*);
endmodule
