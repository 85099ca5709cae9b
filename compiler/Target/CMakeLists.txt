tensorc_library(TensorcTarget TensorcSupport)

# These loops touch every weight, so they are optimised in any build.
set_source_files_properties(Balance.cpp Packing.cpp
                            PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
