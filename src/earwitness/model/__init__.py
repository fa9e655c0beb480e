"""The ear, the GRU, its training and its saved runs."""
