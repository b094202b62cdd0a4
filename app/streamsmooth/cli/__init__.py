"""The command line: a file or a folder for each command, and `terminal` for what they print."""
