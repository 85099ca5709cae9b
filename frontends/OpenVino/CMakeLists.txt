find_package(pugixml REQUIRED)
tensorc_library(TensorcOpenVino TensorcBuilder)
target_link_libraries(TensorcOpenVino PRIVATE pugixml::pugixml)
