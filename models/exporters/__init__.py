"""Recipes that turn PyTorch models into ONNX test cases. Only this package needs PyTorch."""
