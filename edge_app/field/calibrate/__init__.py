"""`safegap calibrate`: the lidar's aim and offset, and the IMUs at rest. See docs/calibrate.md."""
