"""Runs agents on tasks, and analyses and reports what they did."""
