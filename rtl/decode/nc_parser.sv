// Walks a protobuf message by a table of its fields, and tells each field's row what concerns it.
//
// Tags, lengths and single varints take a cycle a byte and two more a field. Payloads go a chunk a
// cycle. Unknown fields are skipped a bus word a cycle.
//
// An event is for the rows of valid_o. The one in hit_o gets a number, a chunk, or the start of a
// nested message. The others learn that a later field has begun or, with `closes`, that their
// message is over.
module nc_parser #(
    parameter int BusBytes = 16,
    parameter int WindowBytes = 16,  // the greatest take, and at least 10 and BusBytes
    parameter int Depth = 1,  // how deep the payloads of Fields and Numbers nest
    parameter int Rows = 1,
    // Row 0 is written first. Fields of one message come by rising number; the outermost one's
    // have the parent Rows.
    parameter logic [nc_codec_pkg::RowBits*Rows-1:0] Table = 0
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                      in_valid_i,
    output logic                      in_ready_o,
    input  logic [    8*BusBytes-1:0] in_data_i,
    input  logic [$clog2(BusBytes):0] in_bytes_i,
    input  logic                      in_last_i,

    output logic [                   Rows-1:0] valid_o,
    input  logic [                   Rows-1:0] ready_i,
    output logic [                   Rows-1:0] hit_o,
    output logic [nc_codec_pkg::EventBits-1:0] event_o,
    output logic [          8*WindowBytes-1:0] data_o,   // of a chunk, or a varint's own bytes

    output logic        done_o,
    output logic [39:0] fault_o
);
  localparam int ScopeBits = $clog2(Rows + 1);
  localparam int DepthBits = $clog2(Depth + 1);
  localparam int TakeBits = $clog2(WindowBytes + 1);
  localparam int MostGroups = 100;
  // No schema may use this number; it counts as a field after all others.
  localparam logic [28:0] MarkNumber = 19000;

  localparam logic [2:0] Tag = 0, Match = 1, Value = 2, Act = 3, Payload = 4, Pop = 5, Stop = 6;
  logic [2:0] state_q;

  logic [79:0] raw_q;  // the bytes of the varint being read
  logic [3:0] size_q;
  logic [34:0] value;  // as much of it as a tag or a length may have
  logic [31:0] position_q, start_q;
  logic [2:0] wire_q;
  logic [6:0] groups_q;  // unknown groups that are open

  // Of the innermost message or list of numbers: its row, and its bytes that are left.
  logic [ScopeBits-1:0] scope_q;
  logic [31:0] left_q;
  logic in_list_q;
  logic [DepthBits-1:0] depth_q;
  logic [ScopeBits+31:0] outer_q[1<<DepthBits];

  logic [31:0] rest_q;  // of the payload, after the chunk that is next
  logic [TakeBits-1:0] take_q, chunk_q;
  logic is_sized_q, is_final_q;

  // The table.
  logic [Rows-1:0] in_scope, matches_tag, match_q, passed;
  logic [Rows*(ScopeBits+2+TakeBits)-1:0] row_facts;
  logic is_mark_q;
  logic [ScopeBits-1:0] row;
  logic [1:0] payload;
  logic [TakeBits-1:0] take;

  for (genvar i = 0; i < Rows; i++) begin : gen_row
    localparam logic [103:0] Row = Table[104*(Rows-1-i)+:104];
    localparam logic [7:0] Wires = {2'b0, Row[39:34]};
    assign in_scope[i] = scope_q == Row[72+:ScopeBits];
    assign matches_tag[i] = in_scope[i] && value[31:3] == Row[68:40] && Wires[value[2:0]];
    assign passed[i] = in_scope[i] && (is_mark_q || match_q >> i >> 1 != 0);
    assign row_facts[i*(ScopeBits+2+TakeBits)+:ScopeBits+2+TakeBits] =
        match_q[i] ? {ScopeBits'(i), Row[33:32], Row[TakeBits-1:0]} : '0;
  end

  always_comb begin
    {row, payload, take} = '0;
    for (int i = 0; i < Rows; i++) begin
      {row, payload, take} |= row_facts[i*(ScopeBits+2+TakeBits)+:ScopeBits+2+TakeBits];
    end
  end

  logic step, ended, byte_valid, take_byte, take_chunk;
  logic [7:0] next_byte;
  logic [15:0] level;
  logic [8*WindowBytes-1:0] window;

  nc_realigner #(
      .BusBytes(BusBytes),
      .WindowBytes(WindowBytes)
  ) u_realigner (
      .clk_i,
      .rst_ni,
      .in_valid_i,
      .in_ready_o,
      .in_data_i,
      .in_bytes_i,
      .in_last_i,
      .step_i(step),
      .level_o(level),
      .ended_o(ended),
      .byte_valid_o(byte_valid),
      .byte_o(next_byte),
      .take_byte_i(take_byte),
      .take_chunk_i(take_chunk),
      .chunk_bytes_i(16'(chunk_q)),
      .window_o(window)
  );

  logic reads_varint, has_none_left, is_exhausted, is_between, is_over, is_length, is_varint;
  logic [31:0] length;

  assign step = (valid_o & ~ready_i) == 0;
  assign value = 35'(nc_codec_pkg::varint_value(raw_q));
  assign reads_varint = state_q == Tag || state_q == Value;
  assign has_none_left = left_q == 0;
  assign is_exhausted = ended && level == 0;
  assign is_between = size_q == 0 && (state_q == Tag ? groups_q == 0 : in_list_q);
  assign is_over = is_between && (depth_q == 0 ? is_exhausted : has_none_left);
  assign take_byte = reads_varint && byte_valid && !has_none_left;
  assign take_chunk = state_q == Payload && is_sized_q && level >= 16'(chunk_q);
  assign is_length = wire_q == nc_codec_pkg::WireLength;
  assign is_varint = wire_q == nc_codec_pkg::WireVarint;
  assign length = value[31:0];

  logic [7:0] error;
  always_comb begin
    error = nc_pkg::Ok;
    case (state_q)
      Tag, Value: begin
        if (!is_over && (has_none_left || is_exhausted)) error = nc_pkg::CutOff;
        if (size_q == 10) error = nc_pkg::VarintTooLong;
      end
      Match: begin
        if (size_q > 5 || value[34:32] != 0 || value[31:3] == 0 ||
            value[2:0] > nc_codec_pkg::WireFixed32 ||
            (value[2:0] == nc_codec_pkg::WireEndGroup && groups_q == 0) ||
            (value[2:0] == nc_codec_pkg::WireStartGroup && groups_q == 7'(MostGroups))) begin
          error = nc_pkg::BadTag;
        end
      end
      Act: begin
        if (!is_varint && (length > left_q || value[34:32] != 0)) error = nc_pkg::CutOff;
        if (is_length && size_q > 5) error = nc_pkg::VarintTooLong;
      end
      Payload: if (is_sized_q && ended && !take_chunk) error = nc_pkg::CutOff;
      default: ;
    endcase
  end

  logic closes_q, ends_q, is_number_q;
  logic [31:0] offset_q;
  logic [TakeBits-1:0] bytes_q;
  logic [79:0] number_q;

  assign event_o = {closes_q, ends_q, offset_q, 16'(bytes_q), nc_codec_pkg::varint_value(number_q)};
  always_comb begin
    data_o = window;
    if (is_number_q) data_o[79:0] = number_q;
  end

  always_ff @(posedge clk_i) begin
    valid_o <= valid_o & ~ready_i;
    // A fault stops the parser a cycle late, which keeps it out of the paths below.
    if (fault_o[39:32] != nc_pkg::Ok) begin
      state_q <= Stop;
    end else if (step) begin
      fault_o <= {error, reads_varint && size_q == 0 ? position_q : start_q};
      {hit_o, closes_q, ends_q, is_number_q} <= {match_q, 3'b011};
      {offset_q, bytes_q, number_q} <= {start_q, TakeBits'(size_q), raw_q};

      case (state_q)
        Tag, Value: begin
          if (take_byte) begin
            for (int i = 0; i < 10; i++) if (size_q == 4'(i)) raw_q[8*i+:8] <= next_byte;
            if (size_q == 0) start_q <= position_q;
            size_q <= size_q + 1'b1;
            position_q <= position_q + 1;
            left_q <= left_q - 1;
            if (!next_byte[7]) state_q <= state_q == Tag ? Match : Act;
          end
          if (is_over) begin
            if (!in_list_q) valid_o <= in_scope;
            {hit_o, closes_q, offset_q} <= {Rows'(0), 1'b1, position_q};
            depth_q <= depth_q - 1'b1;
            done_o <= depth_q == 0;
            state_q <= depth_q == 0 ? Stop : Pop;
          end
        end

        Match: begin
          match_q <= groups_q == 0 ? matches_tag : '0;
          is_mark_q <= groups_q == 0 && value[31:3] == MarkNumber;
          wire_q <= value[2:0];
          {raw_q, size_q} <= '0;
          // A fixed-width number goes on as if it had come with a length of 8 or 4.
          case (value[2:0])
            nc_codec_pkg::WireVarint, nc_codec_pkg::WireLength: state_q <= Value;
            nc_codec_pkg::WireStartGroup: {state_q, groups_q} <= {Tag, groups_q + 1'b1};
            nc_codec_pkg::WireEndGroup: {state_q, groups_q} <= {Tag, groups_q - 1'b1};
            default:
            {state_q, raw_q[3:2]} <= {Act, value[2:0] == nc_codec_pkg::WireFixed64 ? 2'b10 : 2'b01};
          endcase
        end

        Act: begin
          {raw_q, size_q, is_sized_q} <= '0;
          rest_q <= length;
          take_q <= match_q != 0 ? take : TakeBits'(BusBytes);
          valid_o <= passed | (is_varint || payload == nc_codec_pkg::Fields ? match_q : '0);
          if (is_varint) begin
            state_q <= in_list_q ? Value : Tag;
          end else if (payload == nc_codec_pkg::Chunks) begin
            left_q  <= left_q - length;
            state_q <= Payload;
          end else begin
            outer_q[depth_q] <= {scope_q, left_q - length};
            {scope_q, left_q, depth_q} <= {row, length, depth_q + 1'b1};
            in_list_q <= payload == nc_codec_pkg::Numbers;
            wire_q <= nc_codec_pkg::WireVarint;
            state_q <= payload == nc_codec_pkg::Numbers ? Value : Tag;
          end
        end

        Payload: begin
          if (!is_sized_q || take_chunk) begin
            is_sized_q <= 1;
            is_final_q <= rest_q <= 32'(take_q);
            chunk_q <= rest_q <= 32'(take_q) ? rest_q[TakeBits-1:0] : take_q;
            rest_q <= rest_q - 32'(take_q);
          end
          {ends_q, is_number_q, offset_q, bytes_q} <= {is_final_q, 1'b0, position_q, chunk_q};
          if (take_chunk) begin
            valid_o <= match_q;
            position_q <= position_q + 32'(chunk_q);
            if (is_final_q) state_q <= Tag;
          end
        end

        Pop: {state_q, in_list_q, scope_q, left_q} <= {Tag, 1'b0, outer_q[depth_q]};

        default: ;
      endcase
    end

    if (!rst_ni) begin
      {valid_o, done_o, fault_o, raw_q, size_q, position_q, groups_q, in_list_q, depth_q} <= '0;
      {state_q, scope_q, left_q} <= {Tag, ScopeBits'(Rows), 32'h7fffffff};
    end
  end
endmodule
