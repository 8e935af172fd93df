"""Explainers, a file for each. Each scores one batch of graphs; ``run`` does the rest."""
