"""The battery: one short file an experiment."""
