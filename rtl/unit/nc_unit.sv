// The accelerator function unit: narrowcast_core between an AXI4 reader and writer, and registers.
//
// A job reads one message from memory and writes one back, each at up to a word a cycle. All bursts
// are aligned, full-width and INCR, and are meant to have one ID.
module nc_unit #(
    parameter int BusBits   = 1024,
    parameter int ReadWords = 512    // the reader's FIFO; 2 or more
) (
    input logic clk_i,
    input logic rst_ni,

    output logic        interrupt_o,         // a level
    output logic [63:0] interrupt_handle_o,  // these two are registers that OC-Accel needs
    output logic [ 8:0] context_o,

    input  logic        lite_awvalid_i,
    output logic        lite_awready_o,
    input  logic [11:0] lite_awaddr_i,
    input  logic        lite_wvalid_i,
    output logic        lite_wready_o,
    input  logic [31:0] lite_wdata_i,
    input  logic [ 3:0] lite_wstrb_i,
    output logic        lite_bvalid_o,
    input  logic        lite_bready_i,
    output logic [ 1:0] lite_bresp_o,
    input  logic        lite_arvalid_i,
    output logic        lite_arready_o,
    input  logic [11:0] lite_araddr_i,
    output logic        lite_rvalid_o,
    input  logic        lite_rready_i,
    output logic [31:0] lite_rdata_o,
    output logic [ 1:0] lite_rresp_o,

    // Only the high bit of a response tells of an error.
    // verilator lint_off UNUSEDSIGNAL
    output logic                 mem_arvalid_o,
    input  logic                 mem_arready_i,
    output logic [         63:0] mem_araddr_o,
    output logic [          7:0] mem_arlen_o,
    output logic [          2:0] mem_arsize_o,
    output logic [          1:0] mem_arburst_o,
    input  logic                 mem_rvalid_i,
    output logic                 mem_rready_o,
    input  logic [  BusBits-1:0] mem_rdata_i,
    input  logic [          1:0] mem_rresp_i,
    input  logic                 mem_rlast_i,
    output logic                 mem_awvalid_o,
    input  logic                 mem_awready_i,
    output logic [         63:0] mem_awaddr_o,
    output logic [          7:0] mem_awlen_o,
    output logic [          2:0] mem_awsize_o,
    output logic [          1:0] mem_awburst_o,
    output logic                 mem_wvalid_o,
    input  logic                 mem_wready_i,
    output logic [  BusBits-1:0] mem_wdata_o,
    output logic [BusBits/8-1:0] mem_wstrb_o,
    output logic                 mem_wlast_o,
    input  logic                 mem_bvalid_i,
    output logic                 mem_bready_o,
    input  logic [          1:0] mem_bresp_i
    // verilator lint_on UNUSEDSIGNAL
);
  localparam int Shift = $clog2(BusBits / 8);

  logic start, abort, busy, closing, ending;
  logic [63:0] input_address, output_address;
  logic [31:0] input_bytes, output_capacity, output_bytes, stall_limit;
  logic [32*32-1:0] report;

  assign lite_awready_o = lite_wready_o;
  assign {lite_bresp_o, lite_rresp_o} = '0;

  nc_registers registers (
      .clk_i,
      .rst_ni,
      .awvalid_i(lite_awvalid_i),
      .awaddr_i(lite_awaddr_i),
      .wvalid_i(lite_wvalid_i),
      .wready_o(lite_wready_o),
      .wdata_i(lite_wdata_i),
      .wstrb_i(lite_wstrb_i),
      .bvalid_o(lite_bvalid_o),
      .bready_i(lite_bready_i),
      .arvalid_i(lite_arvalid_i),
      .arready_o(lite_arready_o),
      .araddr_i(lite_araddr_i),
      .rvalid_o(lite_rvalid_o),
      .rready_i(lite_rready_i),
      .rdata_o(lite_rdata_o),
      .start_o(start),
      .abort_o(abort),
      .busy_i(busy),
      .ending_i(ending),
      .interrupt_o,
      .interrupt_handle_o,
      .input_address_o(input_address),
      .input_bytes_o(input_bytes),
      .output_address_o(output_address),
      .output_capacity_o(output_capacity),
      .stall_limit_o(stall_limit),
      .context_o,
      .report_i(report)
  );

  logic bad_job_q;
  always_ff @(posedge clk_i) begin
    bad_job_q <= input_address[Shift-1:0] != 0 || output_address[Shift-1:0] != 0 ||
        input_bytes[31] || output_capacity[31];
  end

  logic in_valid, in_ready, in_last, out_valid, out_ready, out_last, out_patch;
  logic [BusBits-1:0] in_data, out_data;
  logic [Shift:0] in_bytes;
  logic [BusBits/8-1:0] out_keep;
  logic [31:0] out_word;
  logic reader_idle, reader_failed, writer_idle;
  logic [7:0] writer_error;

  // verilator lint_off PINCONNECTEMPTY
  nc_controller #(
      .BusBits(BusBits),
      .Patches(1)
  ) controller (
      .clk_i,
      .rst_ni,
      .start_i(start),
      .abort_i(abort),
      .shell_error_i(bad_job_q ? nc_pkg::BadJob : reader_failed ? nc_pkg::ReadError : writer_error),
      .shell_idle_i(reader_idle && writer_idle),
      .busy_o(busy),
      .closing_o(closing),
      .ending_o(ending),
      .failed_o(),
      .stall_limit_i(stall_limit),
      .output_bytes_o(output_bytes),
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
      .out_last_o(out_last),
      .out_patch_o(out_patch),
      .out_word_o(out_word)
  );
  // verilator lint_on PINCONNECTEMPTY

  assign {mem_arsize_o, mem_awsize_o} = {2{3'(Shift)}};
  assign {mem_arburst_o, mem_awburst_o} = {2{2'b01}};
  assign {mem_rready_o, mem_bready_o} = '1;

  nc_axi_reader #(
      .BusBits  (BusBits),
      .ReadWords(ReadWords)
  ) reader (
      .clk_i,
      .rst_ni     (rst_ni && busy),
      .address_i  (input_address),
      .bytes_i    (input_bytes),
      .stop_i     (closing || bad_job_q),
      .idle_o     (reader_idle),
      .failed_o   (reader_failed),
      .arvalid_o  (mem_arvalid_o),
      .arready_i  (mem_arready_i),
      .araddr_o   (mem_araddr_o),
      .arlen_o    (mem_arlen_o),
      .rvalid_i   (mem_rvalid_i),
      .rdata_i    (mem_rdata_i),
      .rerror_i   (mem_rresp_i[1]),
      .rlast_i    (mem_rlast_i),
      .out_valid_o(in_valid),
      .out_ready_i(in_ready),
      .out_data_o (in_data),
      .out_bytes_o(in_bytes),
      .out_last_o (in_last)
  );

  nc_axi_writer #(
      .BusBits(BusBits)
  ) writer (
      .clk_i,
      .rst_ni    (rst_ni && busy),
      .address_i (output_address),
      .capacity_i(output_capacity),
      .size_i    (output_bytes),
      .idle_o    (writer_idle),
      .error_o   (writer_error),
      .in_valid_i(out_valid && !bad_job_q),
      .in_ready_o(out_ready),
      .in_data_i (out_data),
      .in_keep_i (out_keep),
      .in_last_i (out_last),
      .in_patch_i(out_patch),
      .in_word_i (out_word),
      .awvalid_o (mem_awvalid_o),
      .awready_i (mem_awready_i),
      .awaddr_o  (mem_awaddr_o),
      .awlen_o   (mem_awlen_o),
      .wvalid_o  (mem_wvalid_o),
      .wready_i  (mem_wready_i),
      .wdata_o   (mem_wdata_o),
      .wstrb_o   (mem_wstrb_o),
      .wlast_o   (mem_wlast_o),
      .bvalid_i  (mem_bvalid_i),
      .berror_i  (mem_bresp_i[1])
  );
endmodule
