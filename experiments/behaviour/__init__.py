"""Reads anyone's trial table, fits models to it and runs the analyses of Huang & Grabenhorst."""
