"""A set of graphs as flat NumPy arrays, with its schema, its facts and its relevance."""
