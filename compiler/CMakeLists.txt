add_subdirectory(Support)
add_subdirectory(Dialect)
add_subdirectory(Emit)
add_subdirectory(Expand)
add_subdirectory(Bufferize)
add_subdirectory(Llvm)

add_library(TensorcPipeline STATIC Pipeline.cpp)
tensorc_target(TensorcPipeline TensorcLlvm TensorcBufferize TensorcDialect TensorcExpand TensorcSupport)
