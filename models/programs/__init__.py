"""Seeded random PyTorch programs, made of the idioms that people write."""
