"""What Python users call. Torch is loaded only where there is a model or PyG data."""
