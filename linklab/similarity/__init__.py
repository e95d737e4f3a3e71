"""Vectorized comparators, and the engine that runs any comparator."""
