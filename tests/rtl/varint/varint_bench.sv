// Many decoders, encoders and compactors behind one pair of streams. unit_i picks one, and the
// bench reports its parameters. A field that the unit lacks is 0.
module varint_bench #(
    parameter bit Sweep = 0  // wide units, and many of mixed sizes
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic [ 7:0] unit_i,
    output logic [ 7:0] units_o,
    output logic [63:0] parameters_o,

    input  logic          in_valid_i,
    output logic          in_ready_o,
    input  logic [8191:0] in_data_i,
    input  logic [  15:0] in_count_i,  // of bytes for a decoder
    input  logic          in_last_i,   // end, or flush
    input  logic [  31:0] in_offset_i,
    input  logic [   7:0] in_side_i,

    output logic          out_valid_o,
    input  logic          out_ready_i,
    output logic [8191:0] out_data_o,
    output logic [  15:0] out_count_o,
    output logic [  15:0] out_bytes_o,
    output logic          out_last_o,   // end, final, or flush
    output logic [   7:0] out_error_o,
    output logic [  31:0] out_offset_o,
    output logic [   7:0] out_side_o
);
  // As in bench.h.
  localparam int Decoder = 0, Encoder = 1, Compactor = 2;
  localparam int Plain = 0, Zigzag = 1, SignExtend = 2;

  localparam int Units = Sweep ? 100 : 22;
  assign units_o = 8'(Units);

  function automatic logic [63:0] unit(int kind, int lanes, int width, int sign = Plain,
                                       int rule = nc_pkg::Checked);
    return 64'(rule) << 48 | 64'(sign) << 40 | 64'(kind) << 32 | 64'(width) << 16 | 64'(lanes);
  endfunction

  function automatic logic [63:0] usual(int index);
    case (index)
      0: return unit(Decoder, 1, 64, Zigzag);
      1: return unit(Decoder, 3, 5);
      2: return unit(Decoder, 4, 1, Plain, nc_pkg::NonZero);
      3: return unit(Decoder, 8, 32, Plain, nc_pkg::Truncated);
      4: return unit(Decoder, 10, 63);
      5: return unit(Decoder, 21, 14, Zigzag);
      6: return unit(Decoder, 64, 1, Zigzag);
      7: return unit(Decoder, 128, 12, Zigzag);
      8: return unit(Encoder, 1, 64, Zigzag);
      9: return unit(Encoder, 3, 32, SignExtend);
      10: return unit(Encoder, 5, 14);
      11: return unit(Encoder, 7, 64);
      12: return unit(Encoder, 8, 50, Zigzag);
      13: return unit(Encoder, 13, 7, Zigzag);
      14: return unit(Encoder, 128, 32);
      15: return unit(Compactor, 1, 9);
      16: return unit(Compactor, 2, 100);
      17: return unit(Compactor, 3, 5);
      18: return unit(Compactor, 8, 32);
      19: return unit(Compactor, 25, 7);
      20: return unit(Compactor, 128, 12);
      default: return unit(Compactor, 1024, 1);
    endcase
  endfunction

  // The strides are coprime to the ranges, so the sizes do not repeat.
  function automatic logic [63:0] swept(int index);
    int kind = index % 3, turn = index / 3;
    int lanes = 1 + turn * 37 % (turn % 2 == 0 ? 128 : 23), width = 1 + turn * 29 % 64;
    case (index)
      96: return unit(Decoder, 128, 64);
      97: return unit(Encoder, 128, 32, SignExtend);
      98: return unit(Compactor, 7, 1024);
      99: return unit(Compactor, 1000, 3);
      default:
      return unit(kind, lanes, width, turn % (kind == Encoder ? 3 : 2), turn % 5 % 3);
    endcase
  endfunction

  for (genvar i = 0; i < Units; i++) begin : gen_unit
    localparam logic [63:0] Parameters = Sweep ? swept(i) : usual(i);
    localparam int Lanes = int'(Parameters[15:0]), Width = int'(Parameters[31:16]);
    localparam int Kind = int'(Parameters[39:32]), Sign = int'(Parameters[47:40]);
    localparam int Rule = int'(Parameters[55:48]);
    localparam int CountBits = $clog2(Lanes + 1), ChunkBytes = Lanes < 5 ? 10 : 2 * Lanes;
    localparam int OutBits = Kind == Encoder ? 8 * ChunkBytes : Lanes * Width;

    logic in_valid, in_ready, valid, last;
    logic [OutBits-1:0] data;
    logic [CountBits-1:0] count;
    logic [$clog2(ChunkBytes+1)-1:0] bytes;
    logic [7:0] error, side;
    logic [31:0] offset;
    assign in_valid = in_valid_i && unit_i == i;

    `define STREAMS \
      .clk_i, .rst_ni, .in_valid_i(in_valid), .in_ready_o(in_ready), .in_side_i, \
      .out_valid_o(valid), .out_ready_i, .out_data_o(data), .out_count_o(count), .out_side_o(side)

    if (Kind == Decoder) begin : gen_decoder
      nc_varint_decoder #(Lanes, Width, Sign == Zigzag, Rule, 8) decoder (
          `STREAMS,
          .in_data_i   (in_data_i[8*Lanes-1:0]),
          .in_bytes_i  (CountBits'(in_count_i)),
          .in_end_i    (in_last_i),
          .in_offset_i,
          .out_end_o   (last),
          .out_error_o (error),
          .out_offset_o(offset)
      );
      assign bytes = 0;
    end else if (Kind == Encoder) begin : gen_encoder
      nc_varint_encoder #(Lanes, Width, Sign == Zigzag, Sign == SignExtend, 8) encoder (
          `STREAMS,
          .in_data_i  (in_data_i[Lanes*Width-1:0]),
          .in_count_i (CountBits'(in_count_i)),
          .out_bytes_o(bytes),
          .out_final_o(last)
      );
      assign {error, offset} = 0;
    end else begin : gen_compactor
      nc_compactor #(Lanes, Width, 8) compactor (
          `STREAMS,
          .in_data_i  (in_data_i[Lanes*Width-1:0]),
          .in_count_i (CountBits'(in_count_i)),
          .in_flush_i (in_last_i),
          .out_flush_o(last)
      );
      assign {bytes, error, offset} = 0;
    end

    // Just after the falling edge, the outputs show what the next rising edge will see.
    always @(negedge clk_i) begin
      if (unit_i == i) begin
        parameters_o <= Parameters;
        {in_ready_o, out_valid_o, out_last_o} <= {in_ready, valid, last};
        {out_count_o, out_bytes_o} <= {16'(count), 16'(bytes)};
        {out_error_o, out_offset_o, out_side_o} <= {error, offset, side};
        out_data_o[OutBits-1:0] <= data;
      end
    end
  end
endmodule
