// An nc_cast on a field's stream.
module nc_stream_cast #(
    parameter logic [31:0] FromId = 0,
    parameter logic [31:0] ToId = 0,
    parameter int Rounding = 0,
    parameter int OverflowMode = 0,
    parameter int Overflow = 0,
    parameter bit IsInteger = 0,
    parameter int Lanes = 1,
    localparam int FromWidth = 32'(FromId[8:3]) + 1,
    localparam int ToWidth = 32'(ToId[8:3]) + 1
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                           in_valid_i,
    output logic                           in_ready_o,
    input  logic [Lanes*(FromWidth+1)+1:0] in_beat_i,

    output logic                         out_valid_o,
    input  logic                         out_ready_i,
    output logic [Lanes*(ToWidth+1)+1:0] out_beat_o,

    output logic [39:0] fault_o
);
  logic [$clog2(Lanes+1)-1:0] count;
  logic fault;

  nc_lane_count #(.Lanes(Lanes)) u_count (
      .mask_i (in_beat_i[Lanes*FromWidth+:Lanes]),
      .count_o(count)
  );

  // verilator lint_off PINCONNECTEMPTY
  nc_cast #(
      .FromId(FromId),
      .ToId(ToId),
      .Rounding(Rounding),
      .OverflowMode(OverflowMode),
      .Overflow(Overflow),
      .IsInteger(IsInteger),
      .Lanes(Lanes),
      .SideBits(Lanes + 2)
  ) u_cast (
      .clk_i,
      .rst_ni,
      .in_valid_i,
      .in_ready_o,
      .in_data_i  (in_beat_i[Lanes*FromWidth-1:0]),
      .in_count_i (count),
      .in_side_i  (in_beat_i[Lanes*FromWidth+:Lanes+2]),
      .out_valid_o,
      .out_ready_i,
      .out_data_o (out_beat_o[Lanes*ToWidth-1:0]),
      .out_count_o(),
      .out_side_o (out_beat_o[Lanes*ToWidth+:Lanes+2]),
      .out_fault_o(fault)
  );
  // verilator lint_on PINCONNECTEMPTY

  always_ff @(posedge clk_i) begin
    fault_o <= {rst_ni && out_valid_o && fault ? nc_pkg::CastFailed : nc_pkg::Ok, 32'b0};
  end
endmodule
