tensorc_stage(Fold)

# These loops visit every weight of a model, whatever the build type.
set_source_files_properties(Cells.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
