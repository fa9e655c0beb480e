"""The public functions: load a model, probe it, compare it with people."""
