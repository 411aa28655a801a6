"""Predicting a net's peak memory from its shapes, and keeping it within a budget."""
