"""The FPGA design, in Amaranth. Only `safegap gateware` imports it."""
