"""The spiking level: Brian2 cells, pathways and the circuit as an agent."""
