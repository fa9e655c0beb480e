"""Public data: what there is, under which licence, and how it is fetched."""
