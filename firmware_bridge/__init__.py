"""The link between the FPGA and the Pi."""
