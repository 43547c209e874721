// The unit as a Vitis RTL kernel, on a 512-bit bus. It adds no logic.
//
// kernel.xml describes it, and package_kernel.tcl makes the .xo file.
module narrowcast_kernel #(
    parameter int ReadWords = 512
) (
    input logic ap_clk,
    input logic ap_rst_n,

    // verilator lint_off SYMRSVDWORD
    output logic interrupt,
    // verilator lint_on SYMRSVDWORD

    input  logic        s_axi_control_awvalid,
    output logic        s_axi_control_awready,
    input  logic [11:0] s_axi_control_awaddr,
    input  logic        s_axi_control_wvalid,
    output logic        s_axi_control_wready,
    input  logic [31:0] s_axi_control_wdata,
    input  logic [ 3:0] s_axi_control_wstrb,
    output logic        s_axi_control_bvalid,
    input  logic        s_axi_control_bready,
    output logic [ 1:0] s_axi_control_bresp,
    input  logic        s_axi_control_arvalid,
    output logic        s_axi_control_arready,
    input  logic [11:0] s_axi_control_araddr,
    output logic        s_axi_control_rvalid,
    input  logic        s_axi_control_rready,
    output logic [31:0] s_axi_control_rdata,
    output logic [ 1:0] s_axi_control_rresp,

    output logic         m_axi_gmem_arvalid,
    input  logic         m_axi_gmem_arready,
    output logic [ 63:0] m_axi_gmem_araddr,
    output logic [  7:0] m_axi_gmem_arlen,
    output logic [  2:0] m_axi_gmem_arsize,
    output logic [  1:0] m_axi_gmem_arburst,
    input  logic         m_axi_gmem_rvalid,
    output logic         m_axi_gmem_rready,
    input  logic [511:0] m_axi_gmem_rdata,
    input  logic [  1:0] m_axi_gmem_rresp,
    input  logic         m_axi_gmem_rlast,
    output logic         m_axi_gmem_awvalid,
    input  logic         m_axi_gmem_awready,
    output logic [ 63:0] m_axi_gmem_awaddr,
    output logic [  7:0] m_axi_gmem_awlen,
    output logic [  2:0] m_axi_gmem_awsize,
    output logic [  1:0] m_axi_gmem_awburst,
    output logic         m_axi_gmem_wvalid,
    input  logic         m_axi_gmem_wready,
    output logic [511:0] m_axi_gmem_wdata,
    output logic [ 63:0] m_axi_gmem_wstrb,
    output logic         m_axi_gmem_wlast,
    input  logic         m_axi_gmem_bvalid,
    output logic         m_axi_gmem_bready,
    input  logic [  1:0] m_axi_gmem_bresp
);
  // verilator lint_off PINCONNECTEMPTY
  nc_unit #(
      .BusBits  (512),
      .ReadWords(ReadWords)
  ) unit (
      .clk_i             (ap_clk),
      .rst_ni            (ap_rst_n),
      .interrupt_o       (interrupt),
      .interrupt_handle_o(),
      .context_o         (),

      .lite_awvalid_i(s_axi_control_awvalid),
      .lite_awready_o(s_axi_control_awready),
      .lite_awaddr_i (s_axi_control_awaddr),
      .lite_wvalid_i (s_axi_control_wvalid),
      .lite_wready_o (s_axi_control_wready),
      .lite_wdata_i  (s_axi_control_wdata),
      .lite_wstrb_i  (s_axi_control_wstrb),
      .lite_bvalid_o (s_axi_control_bvalid),
      .lite_bready_i (s_axi_control_bready),
      .lite_bresp_o  (s_axi_control_bresp),
      .lite_arvalid_i(s_axi_control_arvalid),
      .lite_arready_o(s_axi_control_arready),
      .lite_araddr_i (s_axi_control_araddr),
      .lite_rvalid_o (s_axi_control_rvalid),
      .lite_rready_i (s_axi_control_rready),
      .lite_rdata_o  (s_axi_control_rdata),
      .lite_rresp_o  (s_axi_control_rresp),

      .mem_arvalid_o(m_axi_gmem_arvalid),
      .mem_arready_i(m_axi_gmem_arready),
      .mem_araddr_o (m_axi_gmem_araddr),
      .mem_arlen_o  (m_axi_gmem_arlen),
      .mem_arsize_o (m_axi_gmem_arsize),
      .mem_arburst_o(m_axi_gmem_arburst),
      .mem_rvalid_i (m_axi_gmem_rvalid),
      .mem_rready_o (m_axi_gmem_rready),
      .mem_rdata_i  (m_axi_gmem_rdata),
      .mem_rresp_i  (m_axi_gmem_rresp),
      .mem_rlast_i  (m_axi_gmem_rlast),
      .mem_awvalid_o(m_axi_gmem_awvalid),
      .mem_awready_i(m_axi_gmem_awready),
      .mem_awaddr_o (m_axi_gmem_awaddr),
      .mem_awlen_o  (m_axi_gmem_awlen),
      .mem_awsize_o (m_axi_gmem_awsize),
      .mem_awburst_o(m_axi_gmem_awburst),
      .mem_wvalid_o (m_axi_gmem_wvalid),
      .mem_wready_i (m_axi_gmem_wready),
      .mem_wdata_o  (m_axi_gmem_wdata),
      .mem_wstrb_o  (m_axi_gmem_wstrb),
      .mem_wlast_o  (m_axi_gmem_wlast),
      .mem_bvalid_i (m_axi_gmem_bvalid),
      .mem_bready_o (m_axi_gmem_bready),
      .mem_bresp_i  (m_axi_gmem_bresp)
  );
  // verilator lint_on PINCONNECTEMPTY
endmodule
