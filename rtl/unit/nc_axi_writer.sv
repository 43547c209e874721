// Writes a job's output to memory with AXI4 bursts, and never a byte outside its buffer.
//
// A word a cycle. A burst starts three cycles after its last word came in, so it never holds up the
// bus; bursts are short because that wait adds to every job. A patch ends the open burst, in a
// cycle of its own, and follows it as a burst of one word: AXI keeps the writes of one ID in order.
// A reset starts the next job; address_i and capacity_i must be steady from its last cycle on.
module nc_axi_writer #(
    parameter int BusBits = 1024
) (
    input logic clk_i,
    input logic rst_ni,

    // verilator lint_off UNUSEDSIGNAL
    input  logic [63:0] address_i,   // a multiple of the word's size
    // verilator lint_on UNUSEDSIGNAL
    input  logic [31:0] capacity_i,  // in bytes, up to 2 GiB
    input  logic [31:0] size_i,      // the bytes of the beats that it has taken
    output logic        idle_o,      // every burst has been answered
    output logic [ 7:0] error_o,     // stays; no further burst is made

    input  logic                 in_valid_i,
    output logic                 in_ready_o,
    input  logic [  BusBits-1:0] in_data_i,
    input  logic [BusBits/8-1:0] in_keep_i,
    input  logic                 in_last_i,
    input  logic                 in_patch_i,
    input  logic [         31:0] in_word_i,

    output logic        awvalid_o,
    input  logic        awready_i,
    output logic [63:0] awaddr_o,
    output logic [ 7:0] awlen_o,

    output logic                 wvalid_o,
    input  logic                 wready_i,
    output logic [  BusBits-1:0] wdata_o,
    output logic [BusBits/8-1:0] wstrb_o,
    output logic                 wlast_o,

    input logic bvalid_i,  // bready is always set
    input logic berror_i
);
  localparam int Shift = $clog2(BusBits / 8);
  localparam int LowBits = 32 - Shift;
  localparam int HalfBits = LowBits / 2;  // a burst's address is summed in two cycles
  localparam int LengthBits = BusBits > 512 ? 3 : 4;  // an aligned block of 1 KiB or 16 words
  localparam int BurstsBits = 6;  // 64 bursts in flight cover a latency of 500 cycles
  localparam int FifoWords = 512;  // the least depth of a block RAM

  // Gathers words into a burst.
  logic open_q, closed_q, is_patch_q;
  logic [31:0] first_d, first_q;  // the burst's first word
  logic [HalfBits:0] half_sum_q;
  logic [LengthBits-1:0] length_q, phase_q;  // the burst's words less one; the place in the block
  logic [BurstsBits:0] bursts_q;
  logic fifo_ready, has_room, taken, has_word, closes, cuts;
  assign has_room = fifo_ready && !bursts_q[BurstsBits];
  assign in_ready_o = has_room && !(in_patch_i && open_q);
  assign taken = in_valid_i && in_ready_o;
  assign has_word = !in_last_i || in_keep_i[0];
  assign closes = in_patch_i || in_last_i || &phase_q;
  assign first_d = in_patch_i ? in_word_i : size_i >> Shift;
  assign cuts = in_valid_i && has_room && in_patch_i && open_q;

  always_ff @(posedge clk_i) begin
    if (!open_q) begin
      first_q <= first_d;
      half_sum_q <= {1'b0, address_i[Shift+:HalfBits]} + {1'b0, first_d[HalfBits-1:0]};
      is_patch_q <= in_patch_i;
      length_q <= '0;
    end else if (taken && has_word) begin
      length_q <= length_q + 1'b1;
    end
    if (taken && !in_patch_i) phase_q <= phase_q + 1'b1;
    if (taken || cuts) open_q <= !closes;
    closed_q <= cuts || (taken && closes && (has_word || open_q));
    if (!rst_ni) {open_q, closed_q, phase_q} <= {2'b00, address_i[Shift+:LengthBits]};
  end

  // Checks the burst and queues it. A word that is refused stays in the FIFO until the reset.
  logic overflows, misses, queued;
  logic [31:0] next_high_q;
  assign overflows = size_i > capacity_i;
  assign misses = closed_q && is_patch_q && first_q >= size_i >> Shift;
  assign queued = closed_q && !overflows && !misses && error_o == nc_pkg::Ok;
  assign idle_o = !closed_q && bursts_q == 0;

  always_ff @(posedge clk_i) begin
    next_high_q <= address_i[63:32] + 1;
    if (queued != bvalid_i) bursts_q <= queued ? bursts_q + 1'b1 : bursts_q - 1'b1;
    if (error_o == nc_pkg::Ok) begin
      if (bvalid_i && berror_i) error_o <= nc_pkg::WriteError;
      else if (misses) error_o <= nc_pkg::BadOutput;
      else if (overflows) error_o <= nc_pkg::OutputFull;
    end
    if (!rst_ni) {bursts_q, error_o} <= {(BurstsBits + 1)'(0), nc_pkg::Ok};
  end

  // Addresses and data leave on their own, as AXI asks. bursts_q keeps both queues from filling.
  logic [LowBits:0] queued_low, low;
  logic [LengthBits-1:0] address_length, data_length, beat_q;
  logic has_burst, has_data;
  assign queued_low[HalfBits-1:0] = half_sum_q[HalfBits-1:0];
  assign queued_low[LowBits:HalfBits] = {1'b0, address_i[31:Shift+HalfBits]} +
      {1'b0, first_q[LowBits-1:HalfBits]} + (LowBits - HalfBits + 1)'(half_sum_q[HalfBits]);
  assign awaddr_o = {low[LowBits] ? next_high_q : address_i[63:32], low[LowBits-1:0], Shift'(0)};
  assign awlen_o = 8'(address_length);
  assign wvalid_o = has_burst && has_data;
  assign wlast_o = beat_q == data_length;

  always_ff @(posedge clk_i) begin
    if (wvalid_o && wready_i) beat_q <= wlast_o ? '0 : beat_q + 1'b1;
    if (!rst_ni) beat_q <= '0;
  end

  // verilator lint_off PINCONNECTEMPTY
  nc_fifo #(
      .Bits (LowBits + 1 + LengthBits),
      .Depth(1 << BurstsBits)
  ) addresses (
      .clk_i,
      .rst_ni,
      .in_valid_i (queued),
      .in_ready_o (),
      .in_data_i  ({queued_low, length_q}),
      .out_valid_o(awvalid_o),
      .out_ready_i(awready_i),
      .out_data_o ({low, address_length})
  );

  nc_fifo #(
      .Bits (LengthBits),
      .Depth(1 << BurstsBits)
  ) lengths (
      .clk_i,
      .rst_ni,
      .in_valid_i (queued),
      .in_ready_o (),
      .in_data_i  (length_q),
      .out_valid_o(has_burst),
      .out_ready_i(has_data && wready_i && wlast_o),
      .out_data_o (data_length)
  );
  // verilator lint_on PINCONNECTEMPTY

  nc_fifo #(
      .Bits (BusBits / 8 + BusBits),
      .Depth(FifoWords)
  ) words (
      .clk_i,
      .rst_ni,
      .in_valid_i (taken && has_word),
      .in_ready_o (fifo_ready),
      .in_data_i  ({in_keep_i, in_data_i}),
      .out_valid_o(has_data),
      .out_ready_i(has_burst && wready_i),
      .out_data_o ({wstrb_o, wdata_o})
  );
endmodule
