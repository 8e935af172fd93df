"""Findings as a report: HTML, JSON, Prolog and text."""
