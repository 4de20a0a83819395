"""For each device, a decoder (bytes and time in, samples out) and a thin reader."""
