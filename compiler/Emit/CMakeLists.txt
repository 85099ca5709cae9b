tensorc_library(TensorcEmit TensorcDialect TensorcAbi TensorcEmbedded
                lldCOFF lldELF lldMachO lldWasm lldCommon)
set_source_files_properties(Emit.cpp PROPERTIES COMPILE_DEFINITIONS TENSORC_VERSION="${PROJECT_VERSION}")
