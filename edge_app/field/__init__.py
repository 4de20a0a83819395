"""The technician's work in the car: install, calibrate, check, hand over, remove."""
