"""The commands: argument parsing and printing only. PyTorch is imported only once it is needed."""
