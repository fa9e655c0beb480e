"""Running experiments on listeners."""
