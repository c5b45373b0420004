"""Temporal-difference learning over a task's states, intact or lesioned."""
