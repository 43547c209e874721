// The unit as an action of OC-Accel, on its 1024-bit bus and without card memory.
//
// It adds no register to the buses. An interrupt is one pulse, and the next waits for its answer.
module action_wrapper #(
    parameter int IdBits    = 1,   // OC-Accel's AXI_ID_WIDTH
    parameter int ReadWords = 512
) (
    input logic ap_clk,
    input logic ap_rst_n,

    // verilator lint_off SYMRSVDWORD
    output logic        interrupt,
    // verilator lint_on SYMRSVDWORD
    output logic [63:0] interrupt_src,
    output logic [ 8:0] interrupt_ctx,
    input  logic        interrupt_ack,

    // The registers repeat every 4 KiB, and the answers' IDs and contexts tell nothing new.
    // verilator lint_off UNUSEDSIGNAL
    input  logic        s_axi_ctrl_reg_awvalid,
    output logic        s_axi_ctrl_reg_awready,
    input  logic [31:0] s_axi_ctrl_reg_awaddr,
    input  logic        s_axi_ctrl_reg_wvalid,
    output logic        s_axi_ctrl_reg_wready,
    input  logic [31:0] s_axi_ctrl_reg_wdata,
    input  logic [ 3:0] s_axi_ctrl_reg_wstrb,
    output logic        s_axi_ctrl_reg_bvalid,
    input  logic        s_axi_ctrl_reg_bready,
    output logic [ 1:0] s_axi_ctrl_reg_bresp,
    input  logic        s_axi_ctrl_reg_arvalid,
    output logic        s_axi_ctrl_reg_arready,
    input  logic [31:0] s_axi_ctrl_reg_araddr,
    output logic        s_axi_ctrl_reg_rvalid,
    input  logic        s_axi_ctrl_reg_rready,
    output logic [31:0] s_axi_ctrl_reg_rdata,
    output logic [ 1:0] s_axi_ctrl_reg_rresp,

    output logic          m_axi_host_mem_arvalid,
    input  logic          m_axi_host_mem_arready,
    output logic [  63:0] m_axi_host_mem_araddr,
    output logic [   7:0] m_axi_host_mem_arlen,
    output logic [   2:0] m_axi_host_mem_arsize,
    output logic [   1:0] m_axi_host_mem_arburst,
    input  logic          m_axi_host_mem_rvalid,
    output logic          m_axi_host_mem_rready,
    input  logic [1023:0] m_axi_host_mem_rdata,
    input  logic [   1:0] m_axi_host_mem_rresp,
    input  logic          m_axi_host_mem_rlast,
    output logic          m_axi_host_mem_awvalid,
    input  logic          m_axi_host_mem_awready,
    output logic [  63:0] m_axi_host_mem_awaddr,
    output logic [   7:0] m_axi_host_mem_awlen,
    output logic [   2:0] m_axi_host_mem_awsize,
    output logic [   1:0] m_axi_host_mem_awburst,
    output logic          m_axi_host_mem_wvalid,
    input  logic          m_axi_host_mem_wready,
    output logic [1023:0] m_axi_host_mem_wdata,
    output logic [ 127:0] m_axi_host_mem_wstrb,
    output logic          m_axi_host_mem_wlast,
    input  logic          m_axi_host_mem_bvalid,
    output logic          m_axi_host_mem_bready,
    input  logic [   1:0] m_axi_host_mem_bresp,

    output logic [IdBits-1:0] m_axi_host_mem_arid,
    output logic [       1:0] m_axi_host_mem_arlock,
    output logic [       3:0] m_axi_host_mem_arcache,
    output logic [       2:0] m_axi_host_mem_arprot,
    output logic [       3:0] m_axi_host_mem_arqos,
    output logic [       3:0] m_axi_host_mem_arregion,
    output logic [       8:0] m_axi_host_mem_aruser,
    output logic [IdBits-1:0] m_axi_host_mem_awid,
    output logic [       1:0] m_axi_host_mem_awlock,
    output logic [       3:0] m_axi_host_mem_awcache,
    output logic [       2:0] m_axi_host_mem_awprot,
    output logic [       3:0] m_axi_host_mem_awqos,
    output logic [       3:0] m_axi_host_mem_awregion,
    output logic [       8:0] m_axi_host_mem_awuser,
    output logic [       8:0] m_axi_host_mem_wuser,
    input  logic [IdBits-1:0] m_axi_host_mem_rid,
    input  logic [       8:0] m_axi_host_mem_ruser,
    input  logic [IdBits-1:0] m_axi_host_mem_bid,
    input  logic [       8:0] m_axi_host_mem_buser
    // verilator lint_on UNUSEDSIGNAL
);
  assign {m_axi_host_mem_arid, m_axi_host_mem_awid} = '0;
  assign {m_axi_host_mem_arlock, m_axi_host_mem_awlock} = '0;
  assign {m_axi_host_mem_arcache, m_axi_host_mem_awcache} = '0;
  assign {m_axi_host_mem_arprot, m_axi_host_mem_awprot} = '0;
  assign {m_axi_host_mem_arqos, m_axi_host_mem_awqos} = '0;
  assign {m_axi_host_mem_arregion, m_axi_host_mem_awregion} = '0;
  assign {m_axi_host_mem_aruser, m_axi_host_mem_awuser, m_axi_host_mem_wuser} = {3{interrupt_ctx}};

  logic level, level_q, due_q, unanswered_q, raises;
  assign raises = due_q && !unanswered_q;

  always_ff @(posedge ap_clk) begin
    level_q <= level;
    due_q <= (level && !level_q) || (due_q && !raises);
    unanswered_q <= raises || (unanswered_q && !interrupt_ack);
    interrupt <= raises;
    if (!ap_rst_n) {level_q, due_q, unanswered_q, interrupt} <= '0;
  end

  nc_unit #(
      .BusBits  (1024),
      .ReadWords(ReadWords)
  ) unit (
      .clk_i             (ap_clk),
      .rst_ni            (ap_rst_n),
      .interrupt_o       (level),
      .interrupt_handle_o(interrupt_src),
      .context_o         (interrupt_ctx),

      .lite_awvalid_i(s_axi_ctrl_reg_awvalid),
      .lite_awready_o(s_axi_ctrl_reg_awready),
      .lite_awaddr_i (s_axi_ctrl_reg_awaddr[11:0]),
      .lite_wvalid_i (s_axi_ctrl_reg_wvalid),
      .lite_wready_o (s_axi_ctrl_reg_wready),
      .lite_wdata_i  (s_axi_ctrl_reg_wdata),
      .lite_wstrb_i  (s_axi_ctrl_reg_wstrb),
      .lite_bvalid_o (s_axi_ctrl_reg_bvalid),
      .lite_bready_i (s_axi_ctrl_reg_bready),
      .lite_bresp_o  (s_axi_ctrl_reg_bresp),
      .lite_arvalid_i(s_axi_ctrl_reg_arvalid),
      .lite_arready_o(s_axi_ctrl_reg_arready),
      .lite_araddr_i (s_axi_ctrl_reg_araddr[11:0]),
      .lite_rvalid_o (s_axi_ctrl_reg_rvalid),
      .lite_rready_i (s_axi_ctrl_reg_rready),
      .lite_rdata_o  (s_axi_ctrl_reg_rdata),
      .lite_rresp_o  (s_axi_ctrl_reg_rresp),

      .mem_arvalid_o(m_axi_host_mem_arvalid),
      .mem_arready_i(m_axi_host_mem_arready),
      .mem_araddr_o (m_axi_host_mem_araddr),
      .mem_arlen_o  (m_axi_host_mem_arlen),
      .mem_arsize_o (m_axi_host_mem_arsize),
      .mem_arburst_o(m_axi_host_mem_arburst),
      .mem_rvalid_i (m_axi_host_mem_rvalid),
      .mem_rready_o (m_axi_host_mem_rready),
      .mem_rdata_i  (m_axi_host_mem_rdata),
      .mem_rresp_i  (m_axi_host_mem_rresp),
      .mem_rlast_i  (m_axi_host_mem_rlast),
      .mem_awvalid_o(m_axi_host_mem_awvalid),
      .mem_awready_i(m_axi_host_mem_awready),
      .mem_awaddr_o (m_axi_host_mem_awaddr),
      .mem_awlen_o  (m_axi_host_mem_awlen),
      .mem_awsize_o (m_axi_host_mem_awsize),
      .mem_awburst_o(m_axi_host_mem_awburst),
      .mem_wvalid_o (m_axi_host_mem_wvalid),
      .mem_wready_i (m_axi_host_mem_wready),
      .mem_wdata_o  (m_axi_host_mem_wdata),
      .mem_wstrb_o  (m_axi_host_mem_wstrb),
      .mem_wlast_o  (m_axi_host_mem_wlast),
      .mem_bvalid_i (m_axi_host_mem_bvalid),
      .mem_bready_o (m_axi_host_mem_bready),
      .mem_bresp_i  (m_axi_host_mem_bresp)
  );
endmodule
