find_library(TENSORC_RE2 re2 REQUIRED)
tensorc_library(TensorcBuilder TensorcShape)
target_link_libraries(TensorcBuilder PRIVATE ${TENSORC_RE2})
