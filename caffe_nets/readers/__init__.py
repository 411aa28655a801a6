"""Data sets as users have them, by family."""
