"""The safegap command. A command imports its work only when run, so --help stays quick."""
