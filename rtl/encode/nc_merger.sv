// Joins chunks of any length into whole bus words. A chunk or a word a cycle, after two cycles.
//
// A patch becomes one or two beats, which overwrite five bytes of words that have been sent.
module nc_merger #(
    parameter int BusBytes  = 16,
    parameter int DataBytes = 20   // at least 9 and BusBytes
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                   in_valid_i,
    output logic                   in_ready_o,
    input  logic [8*DataBytes-1:0] in_data_i,
    input  logic [           15:0] in_bytes_i,
    input  logic                   in_is_end_i,
    input  logic                   in_is_patch_i,

    output logic                  out_valid_o,
    input  logic                  out_ready_i,
    output logic [8*BusBytes-1:0] out_data_o,
    output logic [  BusBytes-1:0] out_keep_o,
    output logic                  out_last_o,
    output logic                  out_patch_o,
    output logic [          31:0] out_word_o
);
  localparam int BusBits = 8 * BusBytes;
  localparam int OffsetBits = $clog2(BusBytes);
  localparam int Words = (DataBytes + 2 * BusBytes - 2) / BusBytes;
  localparam int MostFull = (DataBytes + BusBytes - 1) / BusBytes;
  localparam int FullBits = $clog2(Words + 1);

  // First the chunk moves to where the last one ended. The shortest shifts come first, so that
  // each stage is no wider than it must be.
  logic [Words*BusBits-1:0] shifted, shifted_q;
  logic [OffsetBits-1:0] offset_q, start_q;
  logic [FullBits-1:0] filled_q;
  logic [71:0] patch_q;
  logic valid_q, is_end_q, is_patch_q, loads;

  always_comb begin
    shifted = (Words * BusBits)'(in_data_i);
    for (int i = 0; i < OffsetBits; i++) if (offset_q[i]) shifted = shifted << (8 << i);
  end

  always_ff @(posedge clk_i) begin
    if (in_ready_o) begin
      {valid_q, is_end_q, is_patch_q} <= {in_valid_i, in_is_end_i, in_is_patch_i};
      {shifted_q, start_q, patch_q} <= {shifted, offset_q, in_data_i[71:0]};
      if (in_valid_i) {filled_q, offset_q} <= (FullBits + OffsetBits)'(in_bytes_i + 16'(offset_q));
    end
    if (!rst_ni) {valid_q, offset_q} <= '0;
  end

  // Then it joins the bytes that are left, and the full words leave one by one. A chunk that fills
  // no word need not wait for them.
  logic [Words*BusBits-1:0] joined;
  logic [MostFull*BusBits-1:0] words_q;
  logic [BusBits-1:0] left_q;
  logic [FullBits-1:0] full_q;
  logic [BusBytes-1:0] is_left, more_keep_q;
  logic [BusBytes+3:0] patched;
  logic [63:0] patch_bytes_q;  // byte i is for the addresses that are i modulo 8
  logic is_final_word_q, gives;

  assign gives = filled_q != 0 || is_end_q || is_patch_q;
  assign loads = !out_valid_o || (out_ready_i && is_final_word_q);
  assign in_ready_o = !valid_q || loads || !gives;
  assign is_left = ~({BusBytes{1'b1}} << start_q);
  assign patched = (BusBytes + 4)'(5'b11111) << patch_q[40+:OffsetBits];

  always_comb begin
    out_data_o = words_q[BusBits-1:0];
    if (out_patch_o) begin
      for (int i = 0; i < BusBytes; i++) begin
        out_data_o[8*i+:8] = BusBytes == 4 && out_word_o[0] ?
            patch_bytes_q[8*((i+4)%8)+:8] : patch_bytes_q[8*(i%8)+:8];
      end
    end
  end

  always_comb begin
    joined = shifted_q;
    for (int i = 0; i < BusBytes; i++) if (is_left[i]) joined[8*i+:8] = left_q[8*i+:8];
  end

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < Words; i++) begin
      if (valid_q && in_ready_o && filled_q == FullBits'(i)) left_q <= joined[i*BusBits+:BusBits];
    end

    if (loads) begin
      {out_valid_o, full_q, words_q} <= {valid_q && gives, filled_q, joined[MostFull*BusBits-1:0]};
      {out_last_o, out_patch_o} <= {is_end_q, is_patch_q};
      out_keep_o <= is_patch_q ? patched[BusBytes-1:0] : is_end_q ? is_left : '1;
      more_keep_q <= BusBytes'(patched[BusBytes+:4]);
      is_final_word_q <= is_patch_q ? patched[BusBytes+:4] == 0 : filled_q <= 1;
      out_word_o <= patch_q[71:40] >> OffsetBits;
      patch_bytes_q <= 64'({2{24'b0, patch_q[39:0]}} << 8 * patch_q[42:40] >> 64);
    end else if (out_ready_i) begin
      is_final_word_q <= out_patch_o || full_q == 2;
      if (out_patch_o) {out_keep_o, out_word_o} <= {more_keep_q, out_word_o + 1'b1};
      full_q <= full_q - 1'b1;
      for (int i = 1; i < MostFull; i++) begin
        words_q[(i-1)*BusBits+:BusBits] <= words_q[i*BusBits+:BusBits];
      end
    end
    if (!rst_ni) out_valid_o <= 0;
  end
endmodule
