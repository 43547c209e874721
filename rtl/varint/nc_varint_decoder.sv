// Reads packed varints, Lanes bytes a cycle on any mix of lengths.
//
// Each beat in gives one beat out, with the codes of the varints that end in it, after
// 3 + ceil(log4(Lanes)) cycles and at least 4. Only a beat that ends a run may be short.
// out_offset_o is that of the beat's first faulty varint, or else the beat's own. What follows a
// fault means nothing until the run ends. in_ready_o comes straight from a register.
//
// Every byte is decoded as if a varint began there, and those where one does are gathered.
module nc_varint_decoder #(
    parameter int Lanes    = 8,
    parameter int Width    = 32,
    parameter bit Zigzag   = 0,
    parameter int Rule     = nc_pkg::Checked,
    parameter int SideBits = 1
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                       in_valid_i,
    output logic                       in_ready_o,
    input  logic [        8*Lanes-1:0] in_data_i,
    input  logic [$clog2(Lanes+1)-1:0] in_bytes_i,
    input  logic                       in_end_i,
    input  logic [               31:0] in_offset_i,
    input  logic [       SideBits-1:0] in_side_i,

    output logic                       out_valid_o,
    input  logic                       out_ready_i,
    output logic [    Lanes*Width-1:0] out_data_o,
    output logic [$clog2(Lanes+1)-1:0] out_count_o,
    output logic                       out_end_o,
    output logic [       SideBits-1:0] out_side_o,
    output logic [                7:0] out_error_o,
    output logic [               31:0] out_offset_o
);
  if (Lanes < 1 || Lanes > 128 || Width < 1 || Width > 64 || SideBits < 1) begin : gen_bad_size
    $error("Lanes must be 1 to 128, Width 1 to 64, and SideBits at least 1");
  end
  if (Rule != nc_pkg::Checked && Rule != nc_pkg::Truncated && Rule != nc_pkg::NonZero)
  begin : gen_bad_rule
    $error("Rule must be Checked, Truncated or NonZero");
  end

  // The window is a beat after the Past bytes before it, where an unfinished varint may begin.
  localparam int Past = 9;
  localparam int Window = Past + Lanes;
  localparam int Septets = (Width + 6) / 7;
  localparam bit IsFlag = Rule == nc_pkg::NonZero;
  localparam int CodeBits = IsFlag ? 1 : Width;
  localparam int FirstExcessBit = IsFlag ? 0 : Width;

  logic advance;
  assign advance = !out_valid_o || out_ready_i;

  // Step 0: a register slice.
  logic valid, ends_run;
  logic [8*Lanes-1:0] data;
  logic [$clog2(Lanes+1)-1:0] bytes;
  logic [31:0] offset;
  logic [SideBits-1:0] side;

  nc_fifo #(
      .Bits (8 * Lanes + $clog2(Lanes + 1) + 33 + SideBits),
      .Depth(0)
  ) slice (
      .clk_i,
      .rst_ni,
      .in_valid_i,
      .in_ready_o,
      .in_data_i  ({in_side_i, in_offset_i, in_end_i, in_bytes_i, in_data_i}),
      .out_valid_o(valid),
      .out_ready_i(advance),
      .out_data_o ({side, offset, ends_run, bytes, data})
  );

  // Step 1: masks with a bit for each byte of the window, about the varint that begins there.

  // Which bytes have any of these bits set.
  function automatic logic [Window-1:0] having(input logic [8*Window-1:0] all,
                                               input logic [7:0] bits);
    for (int i = 0; i < Window; i++) having[i] = |(all[8*i+:8] & bits);
  endfunction

  // Which varints have a bit set from FirstExcessBit to 63.
  function automatic logic [Window-1:0] excess(input logic [8*Window-1:0] all);
    logic [Window-1:0] goes_on, nonzero;
    goes_on = having(all, 8'h80);
    nonzero = having(all, 8'h7f);
    excess  = having(all, 8'h01);
    for (int k = 8; k >= 0; k--) begin
      excess = goes_on & (excess >> 1);
      if (7 * k >= FirstExcessBit) excess = excess | nonzero;
      else if (k == FirstExcessBit / 7) begin
        excess = excess | having(all, 8'h7f & (8'h7f << FirstExcessBit % 7));
      end
    end
    if (FirstExcessBit == 64) excess = 0;
  endfunction

  // Which bytes have a bit of the mask among the ten from them on.
  function automatic logic [Window-1:0] within_ten(input logic [Window-1:0] mask);
    within_ten = mask | mask >> 1 | mask >> 2 | mask >> 3 | mask >> 4;
    within_ten = within_ten | within_ten >> 5;
  endfunction

  // The varint that began before the beat takes lane 0, where no other can begin then.
  function automatic logic [Lanes-1:0] to_lanes(input logic [Window-1:0] mask);
    to_lanes = mask[Window-1:Past];
    to_lanes[0] = |mask[Past:0];
  endfunction

  logic marked_q, marked_end_q;
  logic [8*Past-1:0] past_q;
  logic [8*Window-1:0] window;
  assign window = {data, past_q};

  logic [Past-1:0] open_q;  // the last bytes so far, if their varint is unfinished
  logic [Past:0] head_q;  // one-hot: where lane 0's varint begins
  logic [Window-1:0] whole_q, too_long_q, unfinished_q, excess_q;
  logic [Lanes-1:0] keep_q;
  logic [31:0] marked_offset_q;
  logic [SideBits-1:0] marked_side_q;

  always_ff @(posedge clk_i) begin
    if (advance && valid) begin : mark
      logic [Window-1:0] present, goes_on, begins, finishes, has_ten;
      present = {~({Lanes{1'b1}} << bytes), open_q};
      goes_on = having(window, 8'h80);
      begins = present & ~((present & goes_on) << 1);
      finishes = within_ten(present & ~goes_on);
      has_ten = present >> Past;

      past_q <= window[8*Lanes+:8*Past];
      head_q <= begins[Past:0];
      whole_q <= begins & finishes;
      too_long_q <= begins & ~finishes & has_ten;
      unfinished_q <= begins & ~finishes;
      excess_q <= excess(window);
      keep_q <= to_lanes(begins & finishes);
      {marked_side_q, marked_offset_q, marked_end_q} <= {side, offset, ends_run};
      for (int i = 0; i < Past; i++) begin
        open_q[i] <= !ends_run && (~(present & goes_on) >> (Lanes + i)) == '0;
      end
    end
    if (advance) marked_q <= valid;
    if (!rst_ni) {marked_q, open_q} <= 0;
  end

  // Step 2: each lane's code, and the first fault.

  function automatic logic [CodeBits-1:0] code_of(input logic [8*Septets-1:0] varint);
    // verilator lint_off UNUSEDSIGNAL
    logic [7*Septets-1:0] number;  // the last septet may have bits to spare
    // verilator lint_on UNUSEDSIGNAL
    logic goes_on;
    goes_on = 1;
    for (int k = 0; k < Septets; k++) begin
      number[7*k+:7] = goes_on ? varint[8*k+:7] : 7'd0;  // a register's reset does this for free
      goes_on = goes_on & varint[8*k+7];
    end
    code_of = number[CodeBits-1:0];
    if (Zigzag) code_of = (code_of >> 1) ^ {CodeBits{code_of[0]}};
  endfunction

  function automatic logic [Lanes*CodeBits-1:0] codes_of(input logic [8*Window-1:0] text);
    logic [8*(Window+Septets)-1:0] all;
    logic [8*Septets-1:0] head;
    all  = (8 * (Window + Septets))'(text);
    head = 0;
    for (int i = 0; i <= Past; i++) head = head | (all[8*i+:8*Septets] & {8 * Septets{head_q[i]}});
    for (int i = 0; i < Lanes; i++) begin
      codes_of[i*CodeBits+:CodeBits] = code_of(i == 0 ? head : all[8*(Past+i)+:8*Septets]);
    end
  endfunction

  // The first fault's error, and its signed distance from the beat's byte 0, by a tree. One more
  // leaf after the window's stands for no fault.
  function automatic logic [15:0] first_fault(input logic [Window-1:0] outside,
                                              input logic [Window-1:0] broken);
    logic [Window:0] any;
    logic [16*Window+15:0] faults;
    any = {1'b1, outside | broken};
    for (int i = 0; i < Window; i++) begin
      faults[16*i+:16] = {
        outside[i] ? nc_pkg::OutsideType : too_long_q[i] ? nc_pkg::VarintTooLong : nc_pkg::CutOff,
        8'(i - Past)
      };
    end
    faults[16*Window+:16] = {nc_pkg::Ok, 8'd0};
    for (int span = 1; span <= Window; span = 2 * span) begin
      for (int i = 0; i + span <= Window; i = i + 2 * span) begin
        faults[16*i+:16] = any[i] ? faults[16*i+:16] : faults[16*(i+span)+:16];
        any[i] = any[i] | any[i+span];
      end
    end
    first_fault = faults[15:0];
  endfunction

  logic [Lanes*CodeBits-1:0] codes_q, codes;
  logic [7:0] error_q, distance_q;
  logic end_q;
  logic [31:0] offset_q;
  logic [SideBits-1:0] side_q;

  if (IsFlag) begin : gen_flags
    always_ff @(posedge clk_i) if (advance) codes_q <= to_lanes(whole_q & excess_q);
    always_comb begin
      for (int i = 0; i < Lanes; i++) out_data_o[i*Width+:Width] = Width'(codes[i]);
    end
  end else begin : gen_numbers
    logic [8*Window-1:0] window_q;
    always_ff @(posedge clk_i) begin
      if (advance && valid) window_q <= window;
      if (advance && marked_q) codes_q <= codes_of(window_q);
    end
    assign out_data_o = codes;
  end

  always_ff @(posedge clk_i) begin
    if (advance && marked_q) begin
      {error_q, distance_q} <= first_fault(
          Rule == nc_pkg::Checked ? whole_q & excess_q : 0, marked_end_q ? unfinished_q : too_long_q
      );
      {side_q, offset_q, end_q} <= {marked_side_q, marked_offset_q, marked_end_q};
    end
  end

  // verilator lint_off PINCONNECTEMPTY
  nc_gather #(
      .Slots   (Lanes),
      .Bits    (CodeBits),
      .SideBits(SideBits + 41)
  ) gather (
      .clk_i,
      .rst_ni,
      .advance_i    (advance),
      .early_valid_i(marked_q),
      .early_keep_i (keep_q),
      .data_i       (codes_q),
      .side_i       ({side_q, end_q, error_q, offset_q + {{24{distance_q[7]}}, distance_q}}),
      .early_keep_o (),
      .valid_o      (out_valid_o),
      .data_o       (codes),
      .count_o      (out_count_o),
      .side_o       ({out_side_o, out_end_o, out_error_o, out_offset_o})
  );
  // verilator lint_on PINCONNECTEMPTY
endmodule
