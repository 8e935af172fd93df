"""Molecules: reading them, keeping edited ones sound, and SMARTS. Reading and SMARTS need RDKit."""
