"""A small trained model, and a C program that calls it."""
