"""Converting between file formats."""
