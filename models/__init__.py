"""The bundled example, the model zoo and the benchmark."""
