"""The model adapter, the built-in architectures, and their training and storage."""
