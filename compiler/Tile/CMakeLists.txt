tensorc_stage(Tile TensorcExpand TensorcForest TensorcMatrix)

# These loops touch every weight, so they are optimised in any build.
set_source_files_properties(ExactHalves.cpp Overflow.cpp
                            PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
