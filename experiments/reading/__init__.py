"""Reads what users bring: trial tables, fits and spikes."""
