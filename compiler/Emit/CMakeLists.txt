tensorc_library(TensorcEmit TensorcDialect TensorcAbi TensorcEmbedded LldLibraries)
set_source_files_properties(Emit.cpp PROPERTIES COMPILE_DEFINITIONS TENSORC_VERSION="${PROJECT_VERSION}")
