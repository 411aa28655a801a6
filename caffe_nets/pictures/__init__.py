"""Drawing labels, results and curves, with no PyTorch."""
