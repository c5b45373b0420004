"""The algorithmic level: tasks, and the reference models that judge the circuit."""
