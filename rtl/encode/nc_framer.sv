// Turns the fields' ops into chunks of bytes, and puts each length in front of what it measures.
//
// A record waits here until it is closed, and then gets the shortest varint. One that outgrows the
// wait goes on with a length of 5 bytes, which a patch fills in later; without Patches that is a
// fault. An op a cycle, but two for a close.
module nc_framer #(
    parameter int BusBytes = 16,
    parameter int DataBytes = 16,  // at least 15
    parameter int Depth = 3,  // how many varints can be open at once
    parameter bit Patches = 1,
    parameter int Slots = 512  // ops that it can hold: a power of two, and at least 4 * BusBytes
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                            op_valid_i,
    output logic                            op_ready_o,
    input  logic [nc_codec_pkg::OpBits-1:0] op_i,
    input  logic [         8*DataBytes-1:0] data_i,

    output logic                   out_valid_o,
    input  logic                   out_ready_i,
    output logic [8*DataBytes-1:0] out_data_o,
    output logic [           15:0] out_bytes_o,
    output logic                   out_is_end_o,
    output logic                   out_is_patch_o,  // the data is {offset 32, bytes 40}

    output logic [39:0] fault_o
);
  localparam int SlotBits = $clog2(Slots);
  localparam int DepthBits = $clog2(Depth + 1);
  // Either leaves more than a bus word between a late length and its patch.
  localparam int MostHeldBytes = 16 * BusBytes;
  localparam int MostHeldSlots = Patches ? Slots / 2 : Slots - 8;

  // A slot is {kind, bytes in all, bytes of the tag, tag, value}.
  localparam logic [2:0] Varint = 0, Fixed = 1, Data = 2, Patch = 3, End = 4;
  localparam int SlotWidth = 3 + 16 + 3 + 32 + 64;

  logic ops_ready, data_ready, data_valid, data_pop, queued_valid, takes_op;
  logic [2:0] queued_kind;
  logic [31:0] queued_tag;
  logic [63:0] queued_value;
  logic [8*DataBytes-1:0] data;

  assign op_ready_o = ops_ready && data_ready;

  nc_fifo #(
      .Bits (nc_codec_pkg::OpBits),
      .Depth(0)
  ) u_ops (
      .clk_i,
      .rst_ni,
      .in_valid_i (op_valid_i && data_ready),
      .in_ready_o (ops_ready),
      .in_data_i  (op_i),
      .out_valid_o(queued_valid),
      .out_ready_i(takes_op),
      .out_data_o ({queued_kind, queued_tag, queued_value})
  );

  nc_fifo #(
      .Bits (8 * DataBytes),
      .Depth(Slots)
  ) u_data (
      .clk_i,
      .rst_ni,
      .in_valid_i (op_valid_i && ops_ready && op_i[98:96] == nc_codec_pkg::OpData),
      .in_ready_o (data_ready),
      .in_data_i  (data_i),
      .out_valid_o(data_valid),
      .out_ready_i(data_pop),
      .out_data_o (data)
  );

  // First each op is measured.
  logic valid_q, is_done;
  logic [2:0] kind_q, tag_size_q, tag_size;
  logic [31:0] tag_q;
  logic [63:0] value_q;
  logic [15:0] size_q;
  logic [3:0] value_size;

  assign takes_op = !valid_q || is_done;
  assign tag_size = 3'(nc_codec_pkg::varint_size(64'(queued_tag)));
  assign value_size = queued_kind == nc_codec_pkg::OpOpen ? 0 :
      queued_tag[2:0] == nc_codec_pkg::WireVarint ? nc_codec_pkg::varint_size(queued_value) :
      queued_tag[2:0] == nc_codec_pkg::WireFixed64 ? 8 : 4;

  always_ff @(posedge clk_i) begin
    if (takes_op) begin
      {valid_q, kind_q, tag_q, value_q, tag_size_q} <=
          {queued_valid, queued_kind, queued_tag, queued_value, tag_size};
      size_q <= queued_kind == nc_codec_pkg::OpData ?
          queued_value[15:0] : {12'b0, 4'(tag_size) + value_size};
    end
    if (!rst_ni) valid_q <= 0;
  end

  // Then it gets a slot. The open varints form a stack, of which the lowest late_q have gone on.
  logic [SlotWidth-1:0] slots[Slots];
  logic [SlotBits:0] write_q, commit_q, read_q;
  logic [31:0] total_q;  // bytes so far, but for the open varints
  logic [DepthBits-1:0] depth_q, late_q, top;
  (* mem2reg *) logic [SlotBits:0] open_slot_q[1<<DepthBits];
  logic [31:0] open_start_q[1<<DepthBits];
  logic [34:0] open_tag_q[1<<DepthBits];

  logic has_room_q, is_close, measured_q, is_late_q, settled_q, overdue_q, goes_late, holds;
  logic [31:0] length_q, patch_offset_q, held_bytes_q;
  logic [SlotBits:0] held_slots_q;
  logic [3:0] length_size;
  logic [SlotWidth-1:0] slot;

  assign top = depth_q - 1'b1;
  assign is_close = kind_q == nc_codec_pkg::OpClose || kind_q == nc_codec_pkg::OpCloseWith;
  assign is_done = valid_q && has_room_q && (!is_close || measured_q);
  assign holds = depth_q != late_q;
  assign goes_late = overdue_q && !(valid_q && is_close);
  assign length_size = is_late_q ? 5 : nc_codec_pkg::varint_size(64'(length_q));

  always_comb begin
    slot = {Varint, size_q, tag_size_q, tag_q, value_q};
    case (kind_q)
      nc_codec_pkg::OpNumber: begin
        if (tag_q[2:0] != nc_codec_pkg::WireVarint) slot[SlotWidth-1-:3] = Fixed;
      end
      nc_codec_pkg::OpData: slot[SlotWidth-1-:3] = Data;
      nc_codec_pkg::OpOpen: slot[SlotWidth-4-:16] = 16'(tag_size_q) + 16'd5;
      nc_codec_pkg::OpEnd: slot[SlotWidth-1-:19] = {End, 16'b0};
      default: begin
        slot = is_late_q ? {Patch, 16'd5, 3'b0, patch_offset_q, 64'(length_q)} :
            {Varint, 12'b0, 4'(open_tag_q[top][34:32]) + length_size, open_tag_q[top],
                64'(length_q)};
      end
    endcase
  end

  always_ff @(posedge clk_i) begin
    if (is_done) begin
      slots[is_close && !is_late_q ? open_slot_q[top][SlotBits-1:0] : write_q[SlotBits-1:0]] <=
          slot;
    end
  end

  always_ff @(posedge clk_i) begin
    has_room_q <= write_q - read_q < (SlotBits + 1)'(Slots - 2);
    commit_q <= holds ? open_slot_q[late_q] : write_q;

    measured_q <= valid_q && is_close && !is_done;
    length_q <= kind_q == nc_codec_pkg::OpClose ? total_q - open_start_q[top] : value_q[31:0];
    is_late_q <= Patches && !holds;
    patch_offset_q <= open_start_q[top] + 32'((DepthBits + 3)'(top) * 3'd5);

    if (is_done) begin
      total_q <= total_q + (is_close ? 32'(length_size) : 32'(size_q));
      if (!is_close || is_late_q) write_q <= write_q + 1'b1;
      if (kind_q == nc_codec_pkg::OpOpen) begin
        open_slot_q[depth_q] <= write_q;
        open_start_q[depth_q] <= total_q + 32'(size_q);
        open_tag_q[depth_q] <= {tag_size_q, tag_q};
        depth_q <= depth_q + 1'b1;
      end
      if (is_close) depth_q <= top;
      if (is_close && is_late_q) late_q <= top;
    end

    // How long the outermost varint that is held has been waiting is known two cycles later.
    held_bytes_q <= total_q - open_start_q[late_q];
    held_slots_q <= write_q - open_slot_q[late_q];
    settled_q <= 1;
    overdue_q <= settled_q &&
        ((Patches && held_bytes_q >= MostHeldBytes) ||
            held_slots_q >= (SlotBits + 1)'(MostHeldSlots));
    if (!holds || goes_late || (is_done && is_close && top == late_q)) {settled_q, overdue_q} <= '0;
    if (goes_late && Patches) late_q <= late_q + 1'b1;
    fault_o <= {goes_late && !Patches ? nc_pkg::TooLongToHold : nc_pkg::Ok, 32'b0};

    if (!rst_ni) begin
      {write_q, commit_q, total_q, depth_q, late_q, measured_q, overdue_q, settled_q, fault_o} <=
          '0;
    end
  end

  // Last, the slots become chunks.
  logic read_valid_q, reads, advances, is_data_q;
  logic [2:0] read_kind_q, read_tag_size_q;
  logic [15:0] read_size_q;
  logic [31:0] read_tag_q;
  logic [63:0] read_value_q;
  logic [79:0] value_bytes, tag_bytes;
  logic [119:0] head, head_q;

  assign advances = !out_valid_o || out_ready_i;
  assign reads = (!read_valid_q || advances) && read_q != commit_q;
  assign data_pop = out_valid_o && out_ready_i && is_data_q;
  assign tag_bytes = nc_codec_pkg::varint_bytes(64'(read_tag_q), 4'(read_tag_size_q));
  assign value_bytes = read_kind_q == Fixed ? 80'(read_value_q) :
      nc_codec_pkg::varint_bytes(read_value_q, read_size_q[3:0] - 4'(read_tag_size_q));
  assign head = read_kind_q == Patch ? 120'({read_tag_q, value_bytes[39:0]}) :
      120'(value_bytes) << 8 * read_tag_size_q | 120'(tag_bytes);

  always_comb begin
    out_data_o = data;
    if (!is_data_q) out_data_o[119:0] = head_q;
  end

  always_ff @(posedge clk_i) begin
    if (reads) begin
      {read_kind_q, read_size_q, read_tag_size_q, read_tag_q, read_value_q} <=
          slots[read_q[SlotBits-1:0]];
    end
  end

  always_ff @(posedge clk_i) begin
    if (reads) read_q <= read_q + 1'b1;
    if (reads || advances) read_valid_q <= reads;
    if (advances) begin
      {out_valid_o, head_q} <= {read_valid_q, head};
      out_bytes_o <= read_kind_q == Patch ? 0 : read_size_q;
      {is_data_q, out_is_patch_o, out_is_end_o} <=
          {read_kind_q == Data, read_kind_q == Patch, read_kind_q == End};
    end
    if (!rst_ni) {read_q, read_valid_q, out_valid_o} <= '0;
  end

  // Data has a shorter way here than its slot.
  logic unused;
  assign unused = data_valid;
endmodule
