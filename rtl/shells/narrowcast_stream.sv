// The core between two AXI4-Streams, as for a Zynq's DMA: a packet in is a job, and gives one out.
//
// A beat a cycle each way, with registers at both ends. The output's last beat waits for the job's
// verdict: after a fault, the rest of the input packet is dropped, and the output packet ends with
// tuser set. Only an output packet without any bytes has a beat whose tkeep is 0.
module narrowcast_stream #(
    parameter int BusBits = 64
) (
    input logic aclk,
    input logic aresetn,

    // verilator lint_off SYMRSVDWORD
    output logic interrupt,
    // verilator lint_on SYMRSVDWORD

    input  logic        s_axi_awvalid,
    output logic        s_axi_awready,
    input  logic [11:0] s_axi_awaddr,
    input  logic        s_axi_wvalid,
    output logic        s_axi_wready,
    input  logic [31:0] s_axi_wdata,
    input  logic [ 3:0] s_axi_wstrb,
    output logic        s_axi_bvalid,
    input  logic        s_axi_bready,
    output logic [ 1:0] s_axi_bresp,
    input  logic        s_axi_arvalid,
    output logic        s_axi_arready,
    input  logic [11:0] s_axi_araddr,
    output logic        s_axi_rvalid,
    input  logic        s_axi_rready,
    output logic [31:0] s_axi_rdata,
    output logic [ 1:0] s_axi_rresp,

    input  logic                 s_axis_tvalid,
    output logic                 s_axis_tready,
    input  logic [  BusBits-1:0] s_axis_tdata,
    input  logic [BusBits/8-1:0] s_axis_tkeep,
    input  logic                 s_axis_tlast,

    output logic                 m_axis_tvalid,
    input  logic                 m_axis_tready,
    output logic [  BusBits-1:0] m_axis_tdata,
    output logic [BusBits/8-1:0] m_axis_tkeep,
    output logic                 m_axis_tlast,
    output logic                 m_axis_tuser
);
  localparam int Bytes = BusBits / 8;
  localparam int Shift = $clog2(Bytes);

  logic abort, busy, closing, ending, failed;
  logic [31:0] stall_limit;
  logic [32*32-1:0] report;

  // A stream has no use for the job descriptor, nor for patches.
  // verilator lint_off PINCONNECTEMPTY
  assign s_axi_awready = s_axi_wready;
  assign {s_axi_bresp, s_axi_rresp} = '0;

  nc_registers registers (
      .clk_i(aclk),
      .rst_ni(aresetn),
      .awvalid_i(s_axi_awvalid),
      .awaddr_i(s_axi_awaddr),
      .wvalid_i(s_axi_wvalid),
      .wready_o(s_axi_wready),
      .wdata_i(s_axi_wdata),
      .wstrb_i(s_axi_wstrb),
      .bvalid_o(s_axi_bvalid),
      .bready_i(s_axi_bready),
      .arvalid_i(s_axi_arvalid),
      .arready_o(s_axi_arready),
      .araddr_i(s_axi_araddr),
      .rvalid_o(s_axi_rvalid),
      .rready_i(s_axi_rready),
      .rdata_o(s_axi_rdata),
      .start_o(),
      .abort_o(abort),
      .busy_i(busy),
      .ending_i(ending),
      .interrupt_o(interrupt),
      .interrupt_handle_o(),
      .input_address_o(),
      .input_bytes_o(),
      .output_address_o(),
      .output_capacity_o(),
      .stall_limit_o(stall_limit),
      .context_o(),
      .report_i(report)
  );

  logic in_valid, in_ready, in_last, in_has_holes, out_valid, out_ready;
  logic [BusBits-1:0] in_data, out_data;
  logic [Shift:0] in_bytes, kept;
  logic [Bytes-1:0] out_keep;
  logic received_q, sent_q;  // the last beat of each packet has passed
  logic pops;
  assign pops = !received_q && (in_ready || closing);

  nc_controller #(
      .BusBits(BusBits),
      .Patches(0)
  ) controller (
      .clk_i(aclk),
      .rst_ni(aresetn),
      .start_i(in_valid),
      .abort_i(abort),
      .shell_error_i(in_valid && in_has_holes && !received_q ? nc_pkg::BadJob : nc_pkg::Ok),
      .shell_idle_i(received_q && sent_q && !m_axis_tvalid),
      .busy_o(busy),
      .closing_o(closing),
      .ending_o(ending),
      .failed_o(failed),
      .stall_limit_i(stall_limit),
      .output_bytes_o(),
      .report_o(report),
      .in_valid_i(in_valid),
      .in_ready_o(in_ready),
      .in_data_i(in_data),
      .in_bytes_i(in_bytes),
      .in_last_i(in_last),
      .out_valid_o(out_valid),
      .out_ready_i(out_ready),
      .out_data_o(out_data),
      .out_keep_o(out_keep),
      .out_last_o(),
      .out_patch_o(),
      .out_word_o()
  );
  // verilator lint_on PINCONNECTEMPTY

  logic has_holes;
  assign has_holes = s_axis_tlast ? (s_axis_tkeep >> 1 & ~s_axis_tkeep) != 0 : !(&s_axis_tkeep);

  nc_lane_count #(
      .Lanes(Bytes)
  ) keep_count (
      .mask_i (s_axis_tkeep),
      .count_o(kept)
  );

  nc_fifo #(
      .Bits (Shift + 3 + BusBits),
      .Depth(0)
  ) input_slice (
      .clk_i      (aclk),
      .rst_ni     (aresetn),
      .in_valid_i (s_axis_tvalid),
      .in_ready_o (s_axis_tready),
      .in_data_i  ({has_holes, s_axis_tlast, kept, s_axis_tdata}),
      .out_valid_o(in_valid),
      .out_ready_i(pops),
      .out_data_o ({in_has_holes, in_last, in_bytes, in_data})
  );

  // The newest beat with bytes is held back until it is known whether it is the last.
  logic [BusBits-1:0] held_data_q;
  logic [Bytes-1:0] held_keep_q;
  logic offered;
  assign offered = out_valid && out_keep[0];

  always_ff @(posedge aclk) begin
    if (offered && out_ready) {held_keep_q, held_data_q} <= {out_keep, out_data};
    if (in_valid && pops && in_last) received_q <= 1'b1;
    if (closing && out_ready) sent_q <= 1'b1;
    if (!aresetn || ending) {received_q, sent_q, held_keep_q} <= '0;
  end

  nc_fifo #(
      .Bits (2 + Bytes + BusBits),
      .Depth(0)
  ) output_slice (
      .clk_i      (aclk),
      .rst_ni     (aresetn),
      .in_valid_i (closing ? !sent_q : offered && held_keep_q[0]),
      .in_ready_o (out_ready),
      .in_data_i  ({failed, closing, held_keep_q, held_data_q}),
      .out_valid_o(m_axis_tvalid),
      .out_ready_i(m_axis_tready),
      .out_data_o ({m_axis_tuser, m_axis_tlast, m_axis_tkeep, m_axis_tdata})
  );
endmodule
