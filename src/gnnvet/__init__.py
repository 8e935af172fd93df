"""gnnvet."""
