"""The nutrient foraging experiment: its defaults, checks and report."""
