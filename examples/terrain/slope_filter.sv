// The slope filter as hardware: Lanes heights in and Lanes slopes out in every cycle.
//
// Each lane holds the last of a slope's seven heights, so the first six of each row give none.
// Rows must be at least Lanes + 6 long, so that a beat has the start of one row at most.
// verilator lint_off DECLFILENAME
module narrowcast_accelerator #(
    localparam int Lanes = 96  // as in terrain.proto
) (
    input  logic clk_i,
    input  logic rst_ni,
    output logic fault_o,

    input  logic                in_elevation_tvalid,
    output logic                in_elevation_tready,
    input  logic [11*Lanes-1:0] in_elevation_tdata,
    // verilator lint_off UNUSED
    input  logic [     Lanes:0] in_elevation_tuser,
    input  logic                in_elevation_tlast,

    input  logic        in_elevation_shape_tvalid,
    output logic        in_elevation_shape_tready,
    input  logic [31:0] in_elevation_shape_tdata,
    input  logic [ 1:0] in_elevation_shape_tuser,
    input  logic        in_elevation_shape_tlast,
    // verilator lint_on UNUSED

    output logic                out_eastward_tvalid,
    input  logic                out_eastward_tready,
    output logic [12*Lanes-1:0] out_eastward_tdata,
    output logic [     Lanes:0] out_eastward_tuser,
    output logic                out_eastward_tlast,

    output logic        out_eastward_shape_tvalid,
    input  logic        out_eastward_shape_tready,
    output logic [31:0] out_eastward_shape_tdata,
    output logic [ 1:0] out_eastward_shape_tuser,
    output logic        out_eastward_shape_tlast
);
  localparam int Reach = 6;
  localparam int CountBits = $clog2(Lanes + 1);

  // The shape goes through, with shorter rows.
  logic [31:0] row_q;
  logic has_rows_q, has_shape_q;

  assign in_elevation_shape_tready = out_eastward_shape_tready;
  assign out_eastward_shape_tvalid = in_elevation_shape_tvalid;
  assign out_eastward_shape_tdata =
      in_elevation_shape_tdata - (in_elevation_shape_tlast ? Reach : 0);
  assign {out_eastward_shape_tuser, out_eastward_shape_tlast} =
      {in_elevation_shape_tuser, in_elevation_shape_tlast};

  always_ff @(posedge clk_i) begin
    if (in_elevation_shape_tvalid && in_elevation_shape_tready) begin
      {row_q, has_rows_q, has_shape_q} <=
          {in_elevation_shape_tdata, 1'b1, in_elevation_shape_tlast};
      if (in_elevation_shape_tlast != has_rows_q) fault_o <= 1;  // not two axes
    end
    if (has_shape_q && row_q < Lanes + Reach) fault_o <= 1;
    if (!rst_ni) {has_rows_q, has_shape_q, fault_o} <= '0;
  end

  // First the slopes, in steps of 1/16: [-1 -4 -5 0 5 4 1] / 32, rounded half up and clamped.
  // verilator lint_off UNUSED
  function automatic logic [11:0] slope(input logic [7*11-1:0] heights);
    logic signed [15:0] sum;
    sum = 16'd1 + 5 * (16'(heights[44+:11]) - 16'(heights[22+:11])) +
        4 * (16'(heights[55+:11]) - 16'(heights[11+:11])) +
        16'(heights[66+:11]) - 16'(heights[0+:11]);
    slope = sum > 4095 ? 12'h7ff : sum < -4096 ? 12'h800 : sum[12:1];
  endfunction
  // verilator lint_on UNUSED

  logic valid_q, last_q, advances, takes;
  logic [11*Reach-1:0] before_q;
  logic [11*(Reach+Lanes)-1:0] heights;
  logic [12*Lanes-1:0] slopes_q;
  logic [CountBits-1:0] count, count_q, gap_first_q, gap_q;
  logic [31:0] column_q;  // of lane 0

  assign heights = {in_elevation_tdata, before_q};
  assign in_elevation_tready = advances && has_shape_q;
  assign takes = in_elevation_tvalid && in_elevation_tready;

  nc_lane_count #(.Lanes(Lanes)) u_count (
      .mask_i (in_elevation_tuser[Lanes-1:0]),
      .count_o(count)
  );

  // And which lanes have none: those of a row that began in the last beat or begins in this one.
  logic [31:0] to_row_end;
  assign to_row_end = row_q - column_q;

  always_ff @(posedge clk_i) begin
    if (advances) valid_q <= takes;
    if (takes) begin
      for (int i = 0; i < Lanes; i++) slopes_q[12*i+:12] <= slope(heights[11*i+:7*11]);
      {before_q, count_q, last_q} <= {heights[11*Lanes+:11*Reach], count, in_elevation_tlast};
      column_q <= to_row_end <= Lanes ? Lanes - to_row_end : column_q + Lanes;
      if (column_q < Reach) begin
        {gap_first_q, gap_q} <= {CountBits'(0), CountBits'(Reach - column_q)};
      end else if (to_row_end < 32'(count)) begin
        gap_first_q <= CountBits'(to_row_end);
        gap_q <= count - CountBits'(to_row_end) < CountBits'(Reach) ?
            count - CountBits'(to_row_end) : CountBits'(Reach);
      end else begin
        {gap_first_q, gap_q} <= '0;
      end
    end
    if (!rst_ni) {valid_q, column_q} <= '0;
  end

  // Then the lanes close the gap, and the beats are made full again.
  logic [12*Lanes-1:0] closed, lowered;
  logic [CountBits-1:0] out_count;

  always_comb begin
    lowered = slopes_q >> 12 * gap_q[2:0];
    for (int i = 0; i < Lanes; i++) begin
      closed[12*i+:12] = CountBits'(i) < gap_first_q ? slopes_q[12*i+:12] : lowered[12*i+:12];
    end
  end

  // verilator lint_off PINCONNECTEMPTY
  nc_compactor #(
      .Lanes(Lanes),
      .Width(12),
      .SideBits(1)
  ) u_compactor (
      .clk_i,
      .rst_ni,
      .in_valid_i (valid_q),
      .in_ready_o (advances),
      .in_data_i  (closed),
      .in_count_i (count_q - gap_q),
      .in_flush_i (last_q),
      .in_side_i  (1'b0),
      .out_valid_o(out_eastward_tvalid),
      .out_ready_i(out_eastward_tready),
      .out_data_o (out_eastward_tdata),
      .out_count_o(out_count),
      .out_flush_o(out_eastward_tlast),
      .out_side_o ()
  );

  assign out_eastward_tuser = {1'b0, ~({Lanes{1'b1}} << out_count)};
endmodule
