"""Seeded random ONNX graphs, built to stress fusion, layouts, tiling and dynamic shapes."""
