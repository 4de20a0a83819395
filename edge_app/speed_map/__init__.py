"""The offline speed-limit map: its file, and finding the road that the car is on."""
