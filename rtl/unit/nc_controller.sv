// Runs narrowcast_core one job at a time, between the streams of any shell, and reports on it.
//
// The core is in reset between jobs and from the first fault on. A job ends only once the shell has
// nothing under way, so the next one finds a quiet bus. The streams pass without a register.
module nc_controller #(
    parameter int BusBits = 1024,
    parameter bit Patches = 1
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic       start_i,        // ignored during a job
    input  logic       abort_i,
    input  logic [7:0] shell_error_i,
    input  logic       shell_idle_i,
    output logic       busy_o,
    output logic       closing_o,      // the streams are over, and the shell is to finish
    output logic       ending_o,       // the last cycle of busy_o
    output logic       failed_o,

    input  logic [     31:0] stall_limit_i,   // 0: none
    output logic [     31:0] output_bytes_o,  // so far
    output logic [32*32-1:0] report_o,        // the registers from 0x80 up

    input  logic                       in_valid_i,
    output logic                       in_ready_o,
    input  logic [        BusBits-1:0] in_data_i,
    input  logic [$clog2(BusBits/8):0] in_bytes_i,
    input  logic                       in_last_i,

    // Falls without being taken after a fault.
    output logic                 out_valid_o,
    input  logic                 out_ready_i,
    output logic [  BusBits-1:0] out_data_o,
    output logic [BusBits/8-1:0] out_keep_o,
    output logic                 out_last_o,
    output logic                 out_patch_o,
    output logic [         31:0] out_word_o
);
  if (BusBits < 32 || BusBits > 1024 || (BusBits & (BusBits - 1)) != 0) begin : gen_bad_bus_bits
    $error("BusBits must be a power of two from 32 to 1024");
  end

  localparam int Shift = $clog2(BusBits / 8);

  logic running_q, reading_q, writing_q;  // the core is out of reset; its streams have more to come
  logic core_in_ready, core_out_valid, parsed;
  logic [7:0] accelerators, core_error;
  logic [31:0] id, core_error_offset;

  narrowcast_core #(
      .BusBits(BusBits),
      .Patches(Patches)
  ) core (
      .clk_i,
      .rst_ni        (running_q),
      .id_o          (id),
      .accelerators_o(accelerators),
      .in_valid_i    (in_valid_i && reading_q),
      .in_ready_o    (core_in_ready),
      .in_data_i,
      .in_bytes_i,
      .in_last_i,
      .out_valid_o   (core_out_valid),
      .out_ready_i   (out_ready_i && writing_q),
      .out_data_o,
      .out_keep_o,
      .out_last_o,
      .out_patch_o,
      .out_word_o,
      .parsed_o      (parsed),
      .error_o       (core_error),
      .error_offset_o(core_error_offset)
  );

  logic starts, took, gave;
  assign in_ready_o = core_in_ready && reading_q;
  assign out_valid_o = core_out_valid && writing_q;
  assign starts = start_i && !busy_o;
  assign took = in_valid_i && in_ready_o;
  assign gave = out_valid_o && out_ready_i && !out_patch_o;

  // Sizes.
  logic [31-Shift:0] input_words_q;
  logic [Shift:0] kept;
  logic has_output_q;

  nc_lane_count #(
      .Lanes(BusBits / 8)
  ) keep_count (
      .mask_i (out_keep_o),
      .count_o(kept)
  );

  always_ff @(posedge clk_i) begin
    if (took) input_words_q <= input_words_q + 1'b1;
    if (gave) begin
      has_output_q <= 1'b1;
      if (!out_last_o || kept[Shift]) output_bytes_o[31:Shift] <= output_bytes_o[31:Shift] + 1'b1;
      else output_bytes_o[Shift-1:0] <= kept[Shift-1:0];
    end
    if (!rst_ni || starts) {input_words_q, output_bytes_o, has_output_q} <= '0;
  end

  // The watchdog counts the cycles in which the core neither moves a beat nor waits for the shell.
  logic [31:0] quiet_q;
  logic active_q, stalled_q;

  always_ff @(posedge clk_i) begin
    active_q  <= !running_q || closing_o || in_ready_o || out_valid_o;
    quiet_q   <= active_q ? '0 : quiet_q + 1;
    stalled_q <= running_q && !active_q && stall_limit_i != 0 && quiet_q >= stall_limit_i;
  end

  // The job's course. Its first fault is the one that counts.
  logic [7:0] status_q;
  logic [31:0] offset_q;
  logic [15:0] jobs_q, failures_q;
  logic core_fails, fails, abort_q;
  assign core_fails = running_q && core_error != nc_pkg::Ok;
  assign fails = running_q && (core_fails || shell_error_i != nc_pkg::Ok || stalled_q || abort_q);
  assign ending_o = busy_o && closing_o && shell_idle_i && !fails;

  always_ff @(posedge clk_i) begin
    abort_q <= abort_i && running_q;
    if (took && in_last_i) reading_q <= 1'b0;
    if (gave && out_last_o) writing_q <= 1'b0;
    if (running_q && parsed && !writing_q) closing_o <= 1'b1;
    if (fails) begin
      {running_q, reading_q, writing_q, closing_o, failed_o} <= 5'b00011;
      if (core_fails) status_q <= core_error;
      else if (shell_error_i != nc_pkg::Ok) status_q <= shell_error_i;
      else status_q <= stalled_q ? nc_pkg::Stalled : nc_pkg::Aborted;
      offset_q <= core_fails ? core_error_offset : {input_words_q, Shift'(0)};
    end
    if (ending_o) begin
      jobs_q <= jobs_q + 1'b1;
      if (failed_o) failures_q <= failures_q + 1'b1;
    end
    if (!rst_ni || starts) {failed_o, status_q, offset_q} <= '0;
    if (starts) {busy_o, running_q, reading_q, writing_q} <= '1;
    if (!rst_ni || ending_o) {busy_o, running_q, reading_q, writing_q, closing_o} <= '0;
    if (!rst_ni) {jobs_q, failures_q} <= '0;
  end

  logic [7*64-1:0] counts;

  nc_counters counters (
      .clk_i,
      .clear_i(!rst_ni || starts),
      .busy_i(busy_o),
      .marks_i({gave && !has_output_q, took && in_last_i}),
      .waits_i({
        out_valid_o && !out_ready_i,
        writing_q && !core_out_valid && out_ready_i,
        reading_q && in_valid_i && !core_in_ready,
        in_ready_o && !in_valid_i
      }),
      .counts_o(counts)
  );

  assign report_o = {
    320'b0,
    counts,  // 0xa0
    64'b0,
    {failures_q, jobs_q},
    {8'b0, accelerators, 16'(BusBits)},
    id,
    output_bytes_o,
    offset_q,
    {24'b0, status_q}  // 0x80
  };
endmodule
