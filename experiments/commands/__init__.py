"""One thin module for each command: it reads options, calls `experiments` and prints."""
