"""Responses: who answered what, their stored form, and the reading of labs' files into them."""
