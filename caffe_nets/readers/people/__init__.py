"""Photos of people, with their names or attributes."""
