"""Graphs from tables of nodes and edges, from points, and from networkx."""
