// The unit's registers on AXI4-Lite. docs/fpga.md explains them, and link/hardware/registers.h has
// the same offsets.
//
// A write takes three cycles and a read two. The job descriptor ignores writes during a job.
module nc_registers (
    input logic clk_i,
    input logic rst_ni,

    // verilator lint_off UNUSEDSIGNAL
    input  logic [11:0] awaddr_i,
    input  logic [11:0] araddr_i,
    // verilator lint_on UNUSEDSIGNAL
    input  logic        awvalid_i,
    input  logic        wvalid_i,
    output logic        wready_o,   // for address and data together
    input  logic [31:0] wdata_i,
    input  logic [ 3:0] wstrb_i,
    output logic        bvalid_o,
    input  logic        bready_i,
    input  logic        arvalid_i,
    output logic        arready_o,
    output logic        rvalid_o,
    input  logic        rready_i,
    output logic [31:0] rdata_o,

    output logic start_o,  // pulses
    output logic abort_o,
    input  logic busy_i,
    input  logic ending_i,  // the last cycle of busy_i

    output logic        interrupt_o,
    output logic [63:0] interrupt_handle_o,
    output logic [63:0] input_address_o,
    output logic [31:0] input_bytes_o,
    output logic [63:0] output_address_o,
    output logic [31:0] output_capacity_o,
    output logic [31:0] stall_limit_o,
    output logic [ 8:0] context_o,

    input logic [32*32-1:0] report_i  // what is read from 0x80 up
);
  localparam logic [31:0] ActionType = 32'h0000_4e43;  // "NC", in OC-Accel's range for experiments
  localparam logic [31:0] Version = 1;

  // By word.
  localparam int Control = 'h00 / 4, InterruptsOn = 'h04 / 4, InterruptMask = 'h08 / 4;
  localparam int InterruptStatus = 'h0c / 4, Type = 'h10 / 4, Release = 'h14 / 4;
  localparam int Handle = 'h18 / 4, InputAddress = 'h30 / 4, InputBytes = 'h38 / 4;
  localparam int OutputAddress = 'h40 / 4, OutputCapacity = 'h48 / 4, StallLimit = 'h4c / 4;
  localparam int Context = 'h50 / 4, Abort = 'h54 / 4;

  logic [31:0] written;  // one-hot
  logic read, done_q, interrupts_on_q;
  logic [1:0] interrupt_mask_q, interrupt_status_q;
  assign written = wready_o && awaddr_i[11:7] == 0 ? 32'b1 << awaddr_i[6:2] : '0;
  assign read = arvalid_i && arready_o;
  assign arready_o = !rvalid_o;
  assign start_o = written[Control] && wstrb_i[0] && wdata_i[0];
  assign abort_o = written[Abort] && wstrb_i[0] && wdata_i[0];

  logic [32*32-1:0] settings;
  always_comb begin
    settings = '0;
    settings[32*Control+:4] = {done_q, !busy_i, done_q, busy_i};
    settings[32*InterruptsOn] = interrupts_on_q;
    settings[32*InterruptMask+:2] = interrupt_mask_q;
    settings[32*InterruptStatus+:2] = interrupt_status_q;
    settings[32*Type+:32] = ActionType;
    settings[32*Release+:32] = Version;
    settings[32*Handle+:64] = interrupt_handle_o;
    settings[32*InputAddress+:64] = input_address_o;
    settings[32*InputBytes+:32] = input_bytes_o;
    settings[32*OutputAddress+:64] = output_address_o;
    settings[32*OutputCapacity+:32] = output_capacity_o;
    settings[32*StallLimit+:32] = stall_limit_o;
    settings[32*Context+:9] = context_o;
  end

  always_ff @(posedge clk_i) begin
    wready_o <= awvalid_i && wvalid_i && !wready_o && !bvalid_o;
    bvalid_o <= wready_o || (bvalid_o && !bready_i);
    rvalid_o <= read || (rvalid_o && !rready_i);
    if (read) begin
      if (araddr_i[11:8] != 0) rdata_o <= '0;
      else if (araddr_i[7]) rdata_o <= report_i[{araddr_i[6:2], 5'b0}+:32];
      else rdata_o <= settings[{araddr_i[6:2], 5'b0}+:32];
    end
    if (!rst_ni) {wready_o, bvalid_o, rvalid_o} <= '0;
  end

  always_ff @(posedge clk_i) begin
    if (start_o || (read && araddr_i[11:2] == 10'(Control))) done_q <= 1'b0;
    if (wstrb_i[0]) begin
      if (written[InterruptsOn]) interrupts_on_q <= wdata_i[0];
      if (written[InterruptMask]) interrupt_mask_q <= wdata_i[1:0];
      if (written[InterruptStatus]) interrupt_status_q <= interrupt_status_q ^ wdata_i[1:0];
    end
    if (ending_i) begin
      done_q <= 1'b1;
      for (int i = 0; i < 2; i++) if (interrupt_mask_q[i]) interrupt_status_q[i] <= 1'b1;
    end
    interrupt_o <= interrupts_on_q && interrupt_status_q != 0;
    if (!rst_ni) {done_q, interrupts_on_q, interrupt_mask_q, interrupt_status_q, interrupt_o} <= '0;
  end

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < 32; i += 8) begin
      if (wready_o && wstrb_i[i/8]) begin
        if (written[Handle]) interrupt_handle_o[i+:8] <= wdata_i[i+:8];
        if (written[Handle+1]) interrupt_handle_o[32+i+:8] <= wdata_i[i+:8];
        if (written[StallLimit]) stall_limit_o[i+:8] <= wdata_i[i+:8];
        if (!busy_i) begin
          if (written[InputAddress]) input_address_o[i+:8] <= wdata_i[i+:8];
          if (written[InputAddress+1]) input_address_o[32+i+:8] <= wdata_i[i+:8];
          if (written[InputBytes]) input_bytes_o[i+:8] <= wdata_i[i+:8];
          if (written[OutputAddress]) output_address_o[i+:8] <= wdata_i[i+:8];
          if (written[OutputAddress+1]) output_address_o[32+i+:8] <= wdata_i[i+:8];
          if (written[OutputCapacity]) output_capacity_o[i+:8] <= wdata_i[i+:8];
        end
      end
    end
    if (written[Context] && !busy_i) begin
      if (wstrb_i[0]) context_o[7:0] <= wdata_i[7:0];
      if (wstrb_i[1]) context_o[8] <= wdata_i[8];
    end
    if (!rst_ni) begin
      {input_address_o, input_bytes_o, output_address_o, output_capacity_o} <= '0;
      {interrupt_handle_o, context_o} <= '0;
      stall_limit_o <= 1 << 24;
    end
  end
endmodule
