// Chooses the scale of each MX block as ScaleChooser does, or NaN for a block that is not finite.
//
// A beat a cycle while enable_i is set. The scales follow a block's last beat by three cycles, and
// one more for each halving of the lanes that share a scale.
module nc_mx_chooser #(
    parameter int ElementId = nc_cast_pkg::Float8E4m3fn,
    parameter int Lanes = 1,
    localparam int Scales = nc_cast_pkg::mx_scales(Lanes),
    localparam int CountBits = $clog2(Lanes + 1),
    localparam int ScaleCountBits = $clog2(Scales + 1)
) (
    input logic clk_i,
    input logic rst_ni,
    input logic enable_i,

    input logic                 taken_i,   // only with enable_i
    input logic [  Lanes*8-1:0] fields_i,  // the exponent fields of float32 values
    input logic [CountBits-1:0] count_i,
    input logic                 row_end_i,

    output logic                      valid_o,
    output logic [      Scales*8-1:0] scales_o,
    output logic [ScaleCountBits-1:0] count_o
);
  localparam int Group = Lanes / Scales;
  localparam int Levels = $clog2(Group);
  // The exponent of the element's largest power of two, which a block's peak is brought to.
  localparam int TopLog =
      nc_cast_pkg::max_log(ElementId) - (nc_cast_pkg::is_linear(ElementId) ? 1 : 0);

  function automatic logic [7:0] higher(input logic [7:0] a, input logic [7:0] b);
    higher = a < b ? b : a;
  endfunction

  logic ends_block;

  nc_mx_blocks #(
      .Lanes(Lanes)
  ) blocks (
      .clk_i,
      .rst_ni,
      .taken_i,
      .empty_i(count_i == '0),
      .row_end_i,
      .ends_o (ends_block)
  );

  // A heap: node n is the higher of nodes 2n and 2n + 1. Its leaves are the lanes, and nodes Scales
  // to 2 * Scales - 1 are the roots.
  logic [2*Lanes*8-1:Scales*8] nodes_q;
  logic [Lanes-1:0] used;
  assign used = taken_i ? ~({Lanes{1'b1}} << count_i) : '0;

  // A gap between beats is zeros, which change no peak.
  logic [Levels+1:0] ends_q;
  logic [Scales*8-1:0] peaks_q;
  logic [Levels+1:0] live_q;  // the stages that have been filled since the reset

  always_ff @(posedge clk_i) begin
    if (enable_i) begin
      for (int i = 0; i < Lanes; i++) nodes_q[(Lanes+i)*8+:8] <= used[i] ? fields_i[i*8+:8] : '0;
      for (int n = Scales; n < Lanes; n++) begin
        nodes_q[n*8+:8] <= higher(nodes_q[2*n*8+:8], nodes_q[(2*n+1)*8+:8]);
      end
      for (int i = 0; i < Scales; i++) begin
        if (Lanes >= nc_cast_pkg::MxBlock || ends_q[Levels+1] || !live_q[Levels+1]) begin
          peaks_q[i*8+:8] <= nodes_q[(Scales+i)*8+:8];
        end else peaks_q[i*8+:8] <= higher(nodes_q[(Scales+i)*8+:8], peaks_q[i*8+:8]);

        if (&peaks_q[i*8+:8]) scales_o[i*8+:8] <= '1;
        else scales_o[i*8+:8] <= peaks_q[i*8+:8] > 8'(TopLog) ? peaks_q[i*8+:8] - 8'(TopLog) : '0;
      end
      {valid_o, ends_q} <= {ends_q, taken_i && ends_block};
      live_q <= {live_q[Levels:0], 1'b1};
    end
    if (!rst_ni) {valid_o, ends_q, live_q} <= '0;
  end

  logic [ScaleCountBits-1:0] blocks_in_beat;
  assign blocks_in_beat = ScaleCountBits'(Scales == 1 ? 1 : (32'(count_i) + Group - 1) >> Levels);

  nc_cast_delay #(
      .Bits  (ScaleCountBits),
      .Cycles(Levels + 3)
  ) counts (
      .clk_i,
      .enable_i,
      .data_i(blocks_in_beat),
      .data_o(count_o)
  );
endmodule
