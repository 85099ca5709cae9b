"""Times tensorc beside ONNX Runtime and OpenVINO."""
