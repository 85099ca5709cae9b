add_subdirectory(Builder)
add_subdirectory(Onnx)
