tensorc_library(TensorcEmit TensorcDialect TensorcAbi TensorcEmbedded lldELF lldCommon)
set_source_files_properties(Emit.cpp PROPERTIES COMPILE_DEFINITIONS TENSORC_VERSION="${PROJECT_VERSION}")
