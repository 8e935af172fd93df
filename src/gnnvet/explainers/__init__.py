"""Explainers, a file for each. Each turns a job into scores; ``run`` chooses one and checks what it gives."""
