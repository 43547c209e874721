// Has the ports that AMD's manual gives for the kernel of probe.proto, and hands their beats to
// that kernel's C++, in kernels.cc.
// verilator lint_off UNUSED

`define PORT(to, from, name, data_bits, user_bits) \
  to logic name``_TVALID, from logic name``_TREADY, \
  to logic [data_bits-1:0] name``_TDATA, to logic [user_bits-1:0] name``_TUSER, \
  to logic [0:0] name``_TLAST, to logic [data_bits/8-1:0] name``_TKEEP, name``_TSTRB

`define INPUT(port, name) \
  always_ff @(posedge ap_clk) begin \
    if (ap_rst_n && name``_TVALID && name``_TREADY) \
      kernel_give(port, 64'(name``_TDATA), 32'(name``_TUSER), name``_TLAST); \
    name``_TREADY <= ap_start && kernel_has_room(port); \
  end

`define OUTPUT(port, name) \
  assign {name``_TKEEP, name``_TSTRB} = '1; \
  always_ff @(posedge ap_clk) begin \
    longint data; \
    int user; \
    bit last; \
    if (!ap_rst_n) name``_TVALID <= 0; \
    else if (!name``_TVALID || name``_TREADY) begin \
      name``_TVALID <= kernel_take(port, data, user, last); \
      name``_TDATA <= $bits(name``_TDATA)'(data); \
      name``_TUSER <= $bits(name``_TUSER)'(user); \
      name``_TLAST <= last; \
    end \
  end

module narrowcast_hls_kernel (
    input logic ap_clk, ap_rst_n, ap_start,
    output logic ap_done, ap_idle, ap_ready,
    output logic [0:0] ap_return,
    `PORT(input, output, in_gain, 16, 2),
    `PORT(input, output, in_name, 24, 4),
    `PORT(input, output, in_weights, 16, 4),
    `PORT(input, output, in_weights_shape, 32, 2),
    `PORT(input, output, in_hits, 56, 3),
    `PORT(input, output, in_parts, 8, 2),
    `PORT(input, output, in_parts_size, 8, 2),
    `PORT(output, input, out_name, 24, 4),
    `PORT(output, input, out_products, 56, 4),
    `PORT(output, input, out_hits, 56, 3),
    `PORT(output, input, out_sum, 8, 2),
    `PORT(output, input, out_sum_total, 32, 2)
);
  import "DPI-C" function bit kernel_has_room(input int port);
  import "DPI-C" function void kernel_give(input int port, input longint data, input int user,
                                           input bit last);
  import "DPI-C" function bit kernel_take(input int port, output longint data, output int user,
                                          output bit last);
  import "DPI-C" function bit kernel_has_returned(output bit result);

  `INPUT(0, in_gain)
  `INPUT(1, in_name)
  `INPUT(2, in_weights)
  `INPUT(3, in_weights_shape)
  `INPUT(4, in_hits)
  `INPUT(5, in_parts)
  `INPUT(6, in_parts_size)
  `OUTPUT(7, out_name)
  `OUTPUT(8, out_products)
  `OUTPUT(9, out_hits)
  `OUTPUT(10, out_sum)
  `OUTPUT(11, out_sum_total)

  assign {ap_idle, ap_ready} = {1'b0, ap_done};
  always_ff @(posedge ap_clk) begin
    bit result;
    ap_done   <= kernel_has_returned(result);
    ap_return <= result;
  end
endmodule
