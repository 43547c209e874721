// Writes one message: starts the nc_scheduler of its fields, and turns their ops into bus words.
module nc_writer #(
    parameter int BusBytes = 16,
    parameter int DataBytes = 16,
    parameter int Depth = 1,
    parameter bit Patches = 1,
    parameter int Sources = 1
) (
    input logic clk_i,
    input logic rst_ni,

    output logic start_o,
    input  logic is_idle_i,

    // Those that do not have the turn give zeros.
    input  logic [                     Sources-1:0] op_valid_i,
    output logic                                    op_ready_o,
    input  logic [Sources*nc_codec_pkg::OpBits-1:0] op_i,
    input  logic [                 8*DataBytes-1:0] data_i,

    output logic                  out_valid_o,
    input  logic                  out_ready_i,
    output logic [8*BusBytes-1:0] out_data_o,
    output logic [  BusBytes-1:0] out_keep_o,
    output logic                  out_last_o,
    output logic                  out_patch_o,
    output logic [          31:0] out_word_o,

    output logic [39:0] fault_o
);
  localparam int OpBits = nc_codec_pkg::OpBits;

  logic started_q, ended_q, ends, valid, ready, is_end, is_patch;
  logic [OpBits-1:0] op;
  logic [8*DataBytes-1:0] data;
  logic [15:0] bytes;

  assign start_o = !started_q;
  assign ends = started_q && is_idle_i && !ended_q;

  always_comb begin
    op = ends ? {nc_codec_pkg::OpEnd, 96'b0} : '0;
    for (int i = 0; i < Sources; i++) op |= op_i[i*OpBits+:OpBits];
  end

  always_ff @(posedge clk_i) begin
    started_q <= rst_ni;
    ended_q   <= rst_ni && (ended_q || (ends && op_ready_o));
  end

  nc_framer #(
      .BusBytes(BusBytes),
      .DataBytes(DataBytes),
      .Depth(Depth),
      .Patches(Patches)
  ) u_framer (
      .clk_i,
      .rst_ni,
      .op_valid_i(ends || op_valid_i != 0),
      .op_ready_o,
      .op_i(op),
      .data_i,
      .out_valid_o(valid),
      .out_ready_i(ready),
      .out_data_o(data),
      .out_bytes_o(bytes),
      .out_is_end_o(is_end),
      .out_is_patch_o(is_patch),
      .fault_o
  );

  nc_merger #(
      .BusBytes (BusBytes),
      .DataBytes(DataBytes)
  ) u_merger (
      .clk_i,
      .rst_ni,
      .in_valid_i(valid),
      .in_ready_o(ready),
      .in_data_i(data),
      .in_bytes_i(bytes),
      .in_is_end_i(is_end),
      .in_is_patch_i(Patches && is_patch),
      .out_valid_o,
      .out_ready_i,
      .out_data_o,
      .out_keep_o,
      .out_last_o,
      .out_patch_o,
      .out_word_o
  );
endmodule
