// Reads a job's input from memory with AXI4 bursts, and gives it as a stream of bytes.
//
// It asks only for words that its FIFO has room for, so it never holds up the bus. That gives a
// word a cycle while the memory's latency is under about three quarters of ReadWords, two cycles
// after the word arrives. A reset starts the next job; address_i and bytes_i must be steady for the
// last two cycles of it, and through the job.
module nc_axi_reader #(
    parameter int BusBits   = 1024,
    parameter int ReadWords = 512    // asked for and not yet taken; 2 or more
) (
    input logic clk_i,
    input logic rst_ni,

    // verilator lint_off UNUSEDSIGNAL
    input  logic [63:0] address_i,  // a multiple of the word's size
    // verilator lint_on UNUSEDSIGNAL
    input  logic [31:0] bytes_i,
    input  logic        stop_i,     // ask for no more
    output logic        idle_o,     // no burst is under way
    output logic        failed_o,   // the bus answered with an error; stays set

    output logic        arvalid_o,
    input  logic        arready_i,
    output logic [63:0] araddr_o,
    output logic [ 7:0] arlen_o,

    input logic               rvalid_i,  // rready is always set
    input logic [BusBits-1:0] rdata_i,
    input logic               rerror_i,
    input logic               rlast_i,

    output logic                       out_valid_o,
    input  logic                       out_ready_i,
    output logic [        BusBits-1:0] out_data_o,
    output logic [$clog2(BusBits/8):0] out_bytes_o,
    output logic                       out_last_o
);
  if (ReadWords < 2) begin : gen_bad_read_words
    $error("ReadWords must be 2 or more");
  end

  localparam int Shift = $clog2(BusBits / 8);
  localparam int RoomBits = $clog2(ReadWords + 1);
  // A burst stays within an aligned block of 2 ** BlockBits words: at most 4 KiB, 256 words, and a
  // quarter of the FIFO.
  localparam int BusLimit = Shift < 4 ? 8 : 12 - Shift;
  localparam int FifoLimit = RoomBits < 3 ? 0 : RoomBits - 3;
  localparam int BlockBits = FifoLimit < BusLimit ? FifoLimit : BusLimit;
  localparam logic [7:0] BlockMask = 8'((1 << BlockBits) - 1);

  logic [31:0] last_byte_q;
  logic [63-Shift-BlockBits:0] block_q;  // the next burst's
  logic [7:0] first_q;  // its first word in that block
  logic [31-Shift:0] span_q;  // the input's last word, counted from the start of that block
  logic [RoomBits-1:0] room_q, bursts_q;
  logic empty_q, asking_q, begun_q;
  logic [Shift:0] tail_q;

  logic asked, answered, taken, is_final;
  assign asked = arvalid_o && arready_i;
  assign answered = rvalid_i && rlast_i;
  assign taken = out_valid_o && out_ready_i;
  assign is_final = span_q >> BlockBits == 0;
  assign araddr_o = 64'(block_q) << (BlockBits + Shift) | 64'(first_q) << Shift;
  assign idle_o = !arvalid_o && bursts_q == 0;

  nc_counter #(
      .Bits(64 - Shift - BlockBits)
  ) blocks (
      .clk_i,
      .load_i (!rst_ni),
      .value_i(address_i[63:Shift+BlockBits]),
      .up_i   (asked),
      .count_o(block_q)
  );

  // Room is taken a cycle after the request, while the next one is being prepared.
  logic [RoomBits-1:0] spent_q;

  always_ff @(posedge clk_i) begin
    last_byte_q <= bytes_i - 1;
    empty_q <= bytes_i == 0;
    tail_q <= empty_q ? '0 : {1'b0, last_byte_q[Shift-1:0]} + 1'b1;
    begun_q <= rst_ni;

    if (!arvalid_o) begin
      arlen_o   <= ((is_final ? span_q[7:0] : BlockMask) - first_q) & BlockMask;
      arvalid_o <= asking_q && !stop_i && spent_q == 0 && room_q > RoomBits'(BlockMask);
    end
    if (asked) begin
      arvalid_o <= 1'b0;
      asking_q <= !is_final;
      first_q <= '0;
      span_q <= span_q - (32 - Shift)'(1 << BlockBits);
    end
    spent_q <= asked ? RoomBits'(arlen_o) + 1'b1 : '0;
    room_q  <= room_q - spent_q + RoomBits'(taken);
    if (asked != answered) bursts_q <= asked ? bursts_q + 1'b1 : bursts_q - 1'b1;
    if (rvalid_i && rerror_i) failed_o <= 1'b1;

    if (!rst_ni) begin
      {arvalid_o, failed_o, bursts_q, spent_q} <= '0;
      asking_q <= !empty_q;
      room_q <= RoomBits'(ReadWords);
      first_q <= address_i[Shift+:8] & BlockMask;
      span_q <= last_byte_q[31:Shift] + (32 - Shift)'(8'(address_i[Shift+:8] & BlockMask));
    end
  end

  // verilator lint_off PINCONNECTEMPTY
  nc_fifo #(
      .Bits (BusBits + 1),
      .Depth(1 << $clog2(ReadWords))
  ) fifo (
      .clk_i,
      .rst_ni,
      .in_valid_i (empty_q ? !begun_q : rvalid_i && !rerror_i && !failed_o),
      .in_ready_o (),
      .in_data_i  ({empty_q || (rlast_i && !asking_q && bursts_q == 1), rdata_i}),
      .out_valid_o,
      .out_ready_i,
      .out_data_o ({out_last_o, out_data_o})
  );
  // verilator lint_on PINCONNECTEMPTY
  assign out_bytes_o = out_last_o ? tail_q : (Shift + 1)'(BusBits / 8);
endmodule
