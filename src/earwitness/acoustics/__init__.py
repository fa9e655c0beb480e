"""Heads, rooms, signals, sound corpora and the rendering of binaural scenes."""
