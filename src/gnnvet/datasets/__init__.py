"""Readers and generators of graphs and of relevance."""
