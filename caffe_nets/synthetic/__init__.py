"""Drawn and composed data."""
