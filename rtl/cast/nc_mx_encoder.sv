// Float32 values as MX elements and their scales, with the bits that packing gives.
//
// A beat a cycle; a block starts to leave at most 20 cycles after its last beat. Beats and scales
// are as for nc_mx_decoder. A block with an infinity or a NaN gets the scale NaN, and out_fault_o
// on each beat that has values of it.
module nc_mx_encoder #(
    parameter int ElementId = nc_cast_pkg::Float8E4m3fn,
    parameter int Lanes = 1,
    parameter int SideBits = 1,
    localparam int Width = nc_cast_pkg::width(ElementId),
    localparam int Scales = nc_cast_pkg::mx_scales(Lanes),
    localparam int ScaleCountBits = $clog2(Scales + 1),
    localparam int CountBits = $clog2(Lanes + 1)
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic in_valid_i,
    output logic in_ready_o,
    input  logic [Lanes*32-1:0] in_data_i,
    input  logic [CountBits-1:0] in_count_i,
    input  logic in_row_end_i,
    input  logic [SideBits-1:0] in_side_i,

    output logic scale_valid_o,
    input  logic scale_ready_i,
    output logic [Scales*8-1:0] scale_data_o,
    output logic [ScaleCountBits-1:0] scale_count_o,

    output logic out_valid_o,
    input  logic out_ready_i,
    output logic [Lanes*Width-1:0] out_data_o,
    output logic [CountBits-1:0] out_count_o,
    output logic out_row_end_o,
    output logic [SideBits-1:0] out_side_o,
    output logic out_fault_o
);
  // Values wait for the rest of their block, and for the 11 cycles at most that its scale takes.
  localparam int Depth = 1 << $clog2(nc_cast_pkg::MxBlock / Lanes + 12);

  logic values_ready, own_ready, sent_ready, enable, chosen_valid;
  assign enable = own_ready && sent_ready;
  assign in_ready_o = values_ready && enable;

  logic [Lanes*8-1:0] fields;
  logic [Scales*8-1:0] chosen, scales;
  logic [ScaleCountBits-1:0] chosen_count;
  always_comb for (int i = 0; i < Lanes; i++) fields[i*8+:8] = in_data_i[i*32+23+:8];

  nc_mx_chooser #(
      .ElementId(ElementId),
      .Lanes(Lanes)
  ) chooser (
      .clk_i,
      .rst_ni,
      .enable_i(enable),
      .taken_i(in_valid_i && in_ready_o),
      .fields_i(fields),
      .count_i(in_count_i),
      .row_end_i(in_row_end_i),
      .valid_o(chosen_valid),
      .scales_o(chosen),
      .count_o(chosen_count)
  );

  logic [Lanes*32-1:0] values;
  logic [CountBits-1:0] count;
  logic [SideBits-1:0] side;
  logic row_end, has_values, takes_values, has_scales, takes_scales;

  nc_fifo #(
      .Bits (1 + CountBits + SideBits + Lanes * 32),
      .Depth(Depth)
  ) waiting_values (
      .clk_i,
      .rst_ni,
      .in_valid_i (in_valid_i && enable),
      .in_ready_o (values_ready),
      .in_data_i  ({in_row_end_i, in_count_i, in_side_i, in_data_i}),
      .out_valid_o(has_values),
      .out_ready_i(takes_values),
      .out_data_o ({row_end, count, side, values})
  );
  nc_fifo #(
      .Bits (Scales * 8),
      .Depth(Depth)
  ) own_scales (
      .clk_i,
      .rst_ni,
      .in_valid_i (chosen_valid && enable),
      .in_ready_o (own_ready),
      .in_data_i  (chosen),
      .out_valid_o(has_scales),
      .out_ready_i(takes_scales),
      .out_data_o (scales)
  );
  // Deep enough for a reader that takes each scale only with its block.
  nc_fifo #(
      .Bits (ScaleCountBits + Scales * 8),
      .Depth(nc_cast_pkg::larger(Depth, 32))
  ) sent_scales (
      .clk_i,
      .rst_ni,
      .in_valid_i (chosen_valid && enable),
      .in_ready_o (sent_ready),
      .in_data_i  ({chosen_count, chosen}),
      .out_valid_o(scale_valid_o),
      .out_ready_i(scale_ready_i),
      .out_data_o ({scale_count_o, scale_data_o})
  );
  nc_mx_cast #(
      .ElementId(ElementId),
      .Packs(1),
      .Overflow(nc_cast_pkg::OverflowSaturate),
      .Lanes(Lanes),
      .SideBits(1 + SideBits)
  ) packer (
      .in_valid_i(has_values),
      .in_ready_o(takes_values),
      .in_data_i(values),
      .in_count_i(count),
      .in_row_end_i(row_end),
      .in_side_i({row_end, side}),
      .scale_valid_i(has_scales),
      .scale_ready_o(takes_scales),
      .scale_data_i(scales),
      .out_side_o({out_row_end_o, out_side_o}),
      .*
  );
endmodule
