add_executable(tensorc-opt TensorcOpt.cpp)
tensorc_target(tensorc-opt TensorcPipeline)
