"""Files, tables, settings, seeds and progress: plumbing that knows nothing of hearing."""
