"""Models whose behaviour is known, for measuring how often gnnvet is right."""
