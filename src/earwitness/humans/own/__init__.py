"""The user's own study: its trial table, its design, and the experiment that a model sits."""
