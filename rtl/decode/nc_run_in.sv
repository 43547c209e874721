// The stream of a string, of bytes, or of repeated ordinary numbers, whether packed or not.
module nc_run_in #(
    parameter int Width = 8,
    parameter int Lanes = 8,
    parameter int Beats = 2,  // to a chunk
    parameter int Depth = 32,
    parameter bit IsText = 0,
    parameter bit IsRepeated = 1,
    parameter bit IsVarint = 0,
    parameter bit Zigzag = 0,
    parameter int Rule = nc_pkg::Truncated
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                                          valid_i,
    output logic                                          ready_o,
    input  logic                                          hit_i,
    // verilator lint_off UNUSED
    input  logic [           nc_codec_pkg::EventBits-1:0] event_i,
    // verilator lint_on UNUSED
    input  logic [Beats*Lanes*(IsVarint ? 8 : Width)-1:0] data_i,

    output logic                       out_valid_o,
    input  logic                       out_ready_i,
    output logic [Lanes*(Width+1)+1:0] out_beat_o,

    output logic        busy_o,
    output logic [39:0] fault_o
);
  localparam int UnitShift = IsVarint ? 0 : $clog2(Width / 8);

  logic closes, ends, valid, ready, last, is_late, is_cut;
  logic [31:0] offset;
  logic [15:0] bytes;
  logic [39:0] fault_q, varint_fault;

  assign {closes, ends, offset, bytes} = event_i[113:64];
  assign is_cut = valid && hit_i && bytes >> UnitShift << UnitShift != bytes;

  nc_gate u_gate (
      .clk_i,
      .rst_ni,
      .valid_i,
      .ready_o,
      .hit_i,
      .closes_i(closes),
      .is_final_i(!IsRepeated && ends),
      .out_valid_o(valid),
      .out_ready_i(ready),
      .out_last_o(last),
      .is_late_o(is_late)
  );

  nc_unpacker #(
      .Width(Width),
      .Lanes(Lanes),
      .Beats(Beats),
      .Depth(Depth),
      .IsVarint(IsVarint),
      .Zigzag(Zigzag),
      .Rule(Rule),
      .MarksEnds(IsText),
      .Waits(IsRepeated)
  ) u_unpacker (
      .clk_i,
      .rst_ni,
      .in_valid_i(valid),
      .in_ready_o(ready),
      .in_data_i(data_i),
      .in_count_i(hit_i ? bytes[UnitShift+:$clog2(Beats*Lanes+1)] : '0),
      .in_ends_i(hit_i && ends),
      .in_last_i(last),
      .in_offset_i(offset),
      .in_expected_i(32'b0),
      .out_valid_o,
      .out_ready_i,
      .out_beat_o,
      .busy_o,
      .fault_o(varint_fault)
  );

  assign fault_o = IsVarint && varint_fault[39:32] != nc_pkg::Ok ? varint_fault : fault_q;
  always_ff @(posedge clk_i) begin
    fault_q <= {is_late ? nc_pkg::OutOfOrder : is_cut ? nc_pkg::CutOff : nc_pkg::Ok, offset};
    if (!rst_ni) fault_q[39:32] <= nc_pkg::Ok;
  end
endmodule
