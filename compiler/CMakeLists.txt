add_subdirectory(Support)
add_subdirectory(Dialect)
add_subdirectory(Expand)

add_library(TensorcPipeline STATIC Pipeline.cpp)
tensorc_target(TensorcPipeline TensorcDialect TensorcExpand TensorcSupport)
