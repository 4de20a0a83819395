// The design's surroundings: the pull-ups, and a lidar that can pull either I2C line low.
module bench (
    input clock,
    input [4:0] driven,  // In the order of INPUTS in bench.py, from bit 0.
    output [9:0] seen    // Likewise OUTPUTS.
);
  tri1 scl, sda, enable;
  assign scl = driven[1] ? 1'b0 : 1'bz;
  assign sda = driven[2] ? 1'b0 : 1'bz;
  assign seen[2:0] = {enable, sda, scl};

  safegap fpga (
      .clock(clock), .reset_n(!driven[0]), .echo_a(driven[3]), .echo_b(driven[4]),
      .lidar_scl(scl), .lidar_sda(sda), .lidar_enable(enable),
      .uart_tx(seen[3]), .trigger_a(seen[4]), .trigger_b(seen[5]),
      .led_running(seen[6]), .led_lidar_fault(seen[7]), .led_a_fault(seen[8]), .led_b_fault(seen[9])
  );
endmodule
