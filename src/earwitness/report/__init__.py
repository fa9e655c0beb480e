"""Figures, sentences and the HTML page."""
