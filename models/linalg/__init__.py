"""Models that use `torch.linalg`, from PyTorch to a C caller."""
