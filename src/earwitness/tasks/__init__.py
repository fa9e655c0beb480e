"""The kinds of answer, one file each, and what their measures are built from."""
