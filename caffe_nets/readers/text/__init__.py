"""Lines of text and plate numbers."""
