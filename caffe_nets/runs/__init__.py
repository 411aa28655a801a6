"""A training run from start to end, and what it leaves beside its snapshots."""
