"""`replay`: the circuit lives through the trials of a real animal."""
