// What the decoder's and the encoder's parts share.
//
// A field's stream is a valid/ready pair and a beat, {last, ends, mask[Lanes], data[Lanes*Width]}.
// The mask is set from lane 0 up; `ends` marks the end of a string or of a scaled array's piece.
package nc_codec_pkg;
  // verilator lint_off UNUSEDPARAM

  // Protobuf's wire types.
  localparam logic [2:0] WireVarint = 0;
  localparam logic [2:0] WireFixed64 = 1;
  localparam logic [2:0] WireLength = 2;
  localparam logic [2:0] WireStartGroup = 3;
  localparam logic [2:0] WireEndGroup = 4;
  localparam logic [2:0] WireFixed32 = 5;

  // A row of nc_parser's table: see row().
  localparam int RowBits = 104;
  localparam logic [5:0] Varint = 6'b1 << WireVarint;
  localparam logic [5:0] Fixed64 = 6'b1 << WireFixed64;
  localparam logic [5:0] Length = 6'b1 << WireLength;
  localparam logic [5:0] Fixed32 = 6'b1 << WireFixed32;
  localparam logic [1:0] Chunks = 0;  // `take` bytes a cycle
  localparam logic [1:0] Fields = 1;  // the rows that have this one as their parent
  localparam logic [1:0] Numbers = 2;  // varints, one at a time

  // What nc_parser tells the rows: {closes, ends, offset 32, bytes 16, value 64}.
  localparam int EventBits = 114;

  // What nc_framer takes: {kind 3, tag 32, value 64}.
  localparam int OpBits = 99;
  localparam logic [2:0] OpNumber = 0;  // a tag, and a value as the tag's wire type has it
  localparam logic [2:0] OpData = 1;  // `value` bytes of data
  localparam logic [2:0] OpOpen = 2;  // a tag, and a varint that is not known yet
  localparam logic [2:0] OpClose = 3;  // the innermost such varint is the length since
  localparam logic [2:0] OpCloseWith = 4;  // or it is `value`
  localparam logic [2:0] OpEnd = 5;

  // verilator lint_on UNUSEDPARAM

  function automatic logic [RowBits-1:0] row(input int parent, input int number,
                                             input logic [5:0] wires, input logic [1:0] payload,
                                             input int take);
    row = {parent, number, wires, payload, take};
  endfunction

  function automatic int max(input int a, input int b);
    max = a > b ? a : b;
  endfunction

  // How many beats of a stream make a chunk: whole bytes, and enough for a bus word or any varint.
  function automatic int chunk_beats(input int bus_bits, input int beat_bits);
    int step;
    step = beat_bits % 8 == 0 ? 1 : beat_bits % 4 == 0 ? 2 : beat_bits % 2 == 0 ? 4 : 8;
    chunk_beats =
        ((bus_bits > 80 ? bus_bits : 80) + step * beat_bits - 1) / (step * beat_bits) * step;
  endfunction

  // The 7 low bits of each of 10 bytes, as far as 64 bits hold them.
  function automatic logic [63:0] varint_value(input logic [79:0] bytes);
    for (int i = 0; i < 64; i++) varint_value[i] = bytes[i/7*8+i%7];
  endfunction

  function automatic logic [3:0] varint_size(input logic [63:0] value);
    varint_size = 1;
    for (int i = 1; i < 10; i++) if (7'(value >> 7 * i) != 0) varint_size = 4'(i + 1);
  endfunction

  // A varint of `size` bytes, padded if the value needs fewer.
  function automatic logic [79:0] varint_bytes(input logic [63:0] value, input logic [3:0] size);
    for (int i = 0; i < 10; i++) varint_bytes[8*i+:8] = {size > 4'(i + 1), 7'(value >> 7 * i)};
  endfunction
endpackage
