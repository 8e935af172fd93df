"""Matching rules and learning them. The only user of Numba; it knows nothing of GNNs."""
