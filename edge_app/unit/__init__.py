"""The live daemon: its loop, child processes, pins and recorder."""
