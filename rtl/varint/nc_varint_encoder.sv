// Writes each beat's values as packed minimal varints, in chunks of max(2 * Lanes, 10) bytes.
//
// A chunk a cycle, and only a beat's last chunk is short, so full beats give at least Lanes bytes a
// cycle on any mix of lengths. The first comes after 3 to 9 cycles: three, and those of nc_gather
// unless every varint is one byte. in_ready_o is two cells from registers and follows out_ready_i,
// so let that come from a register, as a FIFO's does.
//
// Every value is spelled out at the greatest length, and the bytes that it needs are gathered.
module nc_varint_encoder #(
    parameter  int Lanes      = 8,
    parameter  int Width      = 32,
    parameter  bit Zigzag     = 0,
    parameter  bit SignExtend = 0,  // as protobuf's int32: a negative value takes 10 bytes
    parameter  int SideBits   = 1,
    localparam int ChunkBytes = Lanes < 5 ? 10 : 2 * Lanes
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                       in_valid_i,
    output logic                       in_ready_o,
    input  logic [    Lanes*Width-1:0] in_data_i,
    input  logic [$clog2(Lanes+1)-1:0] in_count_i,
    input  logic [       SideBits-1:0] in_side_i,

    output logic                            out_valid_o,
    input  logic                            out_ready_i,
    output logic [        8*ChunkBytes-1:0] out_data_o,
    output logic [$clog2(ChunkBytes+1)-1:0] out_bytes_o,
    output logic                            out_final_o,  // the last chunk of its beat
    output logic [     $clog2(Lanes+1)-1:0] out_count_o,
    output logic [            SideBits-1:0] out_side_o
);
  if (Lanes < 1 || Lanes > 128 || Width < 1 || Width > 64 || SideBits < 1) begin : gen_bad_size
    $error("Lanes must be 1 to 128, Width 1 to 64, and SideBits at least 1");
  end
  if (Zigzag && SignExtend) begin : gen_bad_sign
    $error("Zigzag and SignExtend exclude each other");
  end

  localparam int NumberBits = SignExtend ? 64 : Width;
  localparam int Septets = (NumberBits + 6) / 7;
  localparam int Slots = Lanes * Septets;
  localparam int Chunks = (Slots + ChunkBytes - 1) / ChunkBytes;
  // Where a row of the gather can be a chunk, picking chunks does the work of its last stages.
  localparam int Columns = Chunks > 1 && ChunkBytes == 4 ** ($clog2(ChunkBytes) / 2) ? ChunkBytes
                                                                                     : Slots;
  localparam int Cells = (Slots + Columns - 1) / Columns * Columns;
  localparam int CountBits = $clog2(Lanes + 1);
  localparam int BytesBits = $clog2(ChunkBytes + 1);
  localparam int ShortBits = $clog2(ChunkBytes);
  localparam int TagBits = SideBits + CountBits;

  logic advance;
  assign in_ready_o = advance;

  // Step 1: each lane's number, and which of its bytes are needed.

  function automatic logic [7*Septets-1:0] number_of(input logic [Width-1:0] code);
    logic [NumberBits-1:0] number;
    number = {NumberBits{SignExtend && code[Width-1]}};
    number[Width-1:0] = Zigzag ? (code << 1) ^ {Width{code[Width-1]}} : code;
    number_of = (7 * Septets)'(number);
  endfunction

  function automatic logic [7*Slots-1:0] septets_of(input logic [Lanes*Width-1:0] codes);
    for (int i = 0; i < Lanes; i++) begin
      septets_of[7*Septets*i+:7*Septets] = number_of(codes[i*Width+:Width]);
    end
  endfunction

  function automatic logic [Slots-1:0] needed(input logic [7*Slots-1:0] septets);
    logic [Lanes-1:0] used;
    logic any;
    used = ~({Lanes{1'b1}} << in_count_i);
    for (int i = 0; i < Lanes; i++) begin
      any = 0;
      for (int k = Septets - 1; k >= 0; k--) begin
        any = any | (|septets[7*(Septets*i+k)+:7]) | (k == 0);
        needed[Septets*i+k] = used[i] & any;
      end
    end
  endfunction

  logic measured_q;
  logic [7*Slots-1:0] septets_q;
  logic [Slots-1:0] keep_q;
  logic [TagBits-1:0] measured_tag_q;

  always_ff @(posedge clk_i) begin
    if (advance && in_valid_i) begin : measure
      logic [7*Slots-1:0] septets;
      septets = septets_of(in_data_i);
      septets_q <= septets;
      keep_q <= needed(septets);
      measured_tag_q <= {in_side_i, in_count_i};
    end
    if (advance) measured_q <= in_valid_i;
    if (!rst_ni) measured_q <= 0;
  end

  // Step 2: the bytes. One goes on if its lane needs the next.

  function automatic logic [8*Slots-1:0] bytes_of(input logic [7*Slots-1:0] septets);
    logic [Slots-1:0] goes_on;
    goes_on = keep_q >> 1;
    for (int i = 0; i < Slots; i++) begin
      bytes_of[8*i+:8] = {goes_on[i] & (i % Septets != Septets - 1), septets[7*i+:7]};
    end
  endfunction

  logic [8*Slots-1:0] bytes_q;
  logic [TagBits-1:0] tag_q;

  always_ff @(posedge clk_i) begin
    if (advance && measured_q) begin
      bytes_q <= bytes_of(septets_q);
      tag_q   <= measured_tag_q;
    end
  end

  // A table with ChunkBytes columns. Chunk n is the nth filled cell of each column.
  logic valid;
  logic [8*Cells-1:0] cells;
  logic [Cells-1:0] early_filled;
  // verilator lint_off UNUSEDSIGNAL
  logic [$clog2(Columns+1)-1:0] size;  // its low bits give the last chunk's
  // verilator lint_on UNUSEDSIGNAL
  logic [TagBits-1:0] tag;

  if (Septets == 1) begin : gen_in_place
    always_ff @(posedge clk_i) valid <= rst_ni && (advance ? measured_q : valid);
    assign cells = bytes_q;
    assign early_filled = keep_q;
    assign size = tag_q[CountBits-1:0];
    assign tag = tag_q;
  end else begin : gen_gather
    nc_gather #(
        .Slots   (Slots),
        .Columns (Columns),
        .Bits    (8),
        .SideBits(TagBits)
    ) gather (
        .clk_i,
        .rst_ni,
        .advance_i    (advance),
        .early_valid_i(measured_q),
        .early_keep_i (keep_q),
        .data_i       (bytes_q),
        .side_i       (tag_q),
        .early_keep_o (early_filled),
        .valid_o      (valid),
        .data_o       (cells),
        .count_o      (size),
        .side_o       (tag)
    );
  end

  // The last step: a chunk at a time, while the pipeline waits.
  logic [Chunks*ChunkBytes-1:0] unsent_q, later;
  logic [ChunkBytes-1:0] in_chunk;
  logic [ShortBits-1:0] sent_q, short_size;
  logic is_final, out_free;

  always_comb begin
    in_chunk = 0;
    is_final = 1;
    for (int row = 0; row < Chunks; row++) begin
      later[row*ChunkBytes+:ChunkBytes] = unsent_q[row*ChunkBytes+:ChunkBytes] & in_chunk;
      in_chunk = in_chunk | unsent_q[row*ChunkBytes+:ChunkBytes];
      is_final = is_final & !later[row*ChunkBytes];
    end
  end

  function automatic logic [8*ChunkBytes-1:0] first_unsent(input logic [8*Cells-1:0] all);
    first_unsent = 0;
    for (int i = Cells - 1; i >= 0; i--) begin
      first_unsent[8*(i%ChunkBytes)+:8] =
          unsent_q[i] || i + ChunkBytes >= Cells ? all[8*i+:8] : first_unsent[8*(i%ChunkBytes)+:8];
    end
  endfunction

  assign short_size = ShortBits'(size) - sent_q;
  assign out_free = !out_valid_o || out_ready_i;
  assign advance = out_free && (!valid || is_final);

  always_ff @(posedge clk_i) begin
    if (out_free) begin
      unsent_q <= advance ? (Chunks * ChunkBytes)'(early_filled) : later;
      sent_q   <= advance ? 0 : sent_q + ShortBits'(ChunkBytes);
    end
    if (out_free && valid) begin
      out_data_o <= first_unsent(cells);
      out_bytes_o <= in_chunk[ChunkBytes-1] ? BytesBits'(ChunkBytes) : BytesBits'(short_size);
      {out_side_o, out_count_o, out_final_o} <= {tag, is_final};
    end
    if (out_free) out_valid_o <= valid;
    if (!rst_ni) out_valid_o <= 0;
  end
endmodule
