"""Predicted and recorded firing, measured alike, and the size of recording that a test needs."""
