add_subdirectory(Builder)
add_subdirectory(Onnx)
add_subdirectory(OpenVino)
