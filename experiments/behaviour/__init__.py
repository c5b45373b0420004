"""Fits models to anyone's choices, and runs the analyses of Huang & Grabenhorst on them."""
