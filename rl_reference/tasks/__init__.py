"""Tasks, and all that the circuit and the reference models have in common."""
