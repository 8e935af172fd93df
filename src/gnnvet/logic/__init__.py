"""Literals and rules as frozen values: parsing, Prolog, English and subsumption."""
