"""Factors crossed with seeds: each network trained and probed."""
