# How the project's C++ targets are declared: one set of flags and one precompiled header.

set(llvm_headers ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
add_library(TensorcOptions INTERFACE)
target_include_directories(TensorcOptions INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
target_include_directories(TensorcOptions SYSTEM INTERFACE ${llvm_headers})
target_compile_options(TensorcOptions INTERFACE
  -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers)
target_link_libraries(TensorcOptions INTERFACE LlvmLibraries)

# A file that includes the linalg headers takes 14 s without this and under 1 s with it.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(TensorcPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_link_libraries(TensorcPrecompiled PRIVATE TensorcOptions)
target_precompile_headers(TensorcPrecompiled PRIVATE
  <llvm/ADT/MapVector.h>
  <llvm/ADT/SetVector.h>
  <llvm/ADT/TypeSwitch.h>
  <llvm/Support/FormatVariadic.h>
  <llvm/Support/JSON.h>
  <mlir/Dialect/Affine/IR/AffineOps.h>
  <mlir/Dialect/Arith/IR/Arith.h>
  <mlir/Dialect/Bufferization/IR/Bufferization.h>
  <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
  <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/Dialect/LLVMIR/LLVMDialect.h>
  <mlir/Dialect/Linalg/IR/Linalg.h>
  <mlir/Dialect/Linalg/Transforms/Transforms.h>
  <mlir/Dialect/Math/IR/Math.h>
  <mlir/Dialect/MemRef/IR/MemRef.h>
  <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/Dialect/Tensor/IR/Tensor.h>
  <mlir/Dialect/Vector/IR/VectorOps.h>
  <mlir/IR/DialectResourceBlobManager.h>
  <mlir/IR/IRMapping.h>
  <mlir/IR/Matchers.h>
  <mlir/IR/Remarks.h>
  <mlir/Pass/Pass.h>
  <mlir/Pass/PassManager.h>
  <mlir/Transforms/DialectConversion.h>
  <mlir/Transforms/GreedyPatternRewriteDriver.h>
  <mlir/Transforms/Passes.h>
  <mlir/Transforms/RegionUtils.h>)

# Every target is compiled after the headers that TableGen writes.
add_custom_target(TensorcGenerated)

# tensorc_target(TARGET [LIBRARIES...]) gives TARGET the project's flags and precompiled header.
function(tensorc_target target)
  target_link_libraries(${target} PUBLIC TensorcOptions ${ARGN})
  target_precompile_headers(${target} REUSE_FROM TensorcPrecompiled)
  add_dependencies(${target} TensorcGenerated)
endfunction()

# tensorc_library(NAME [LIBRARIES...]) makes a library of every .cpp file under this folder.
function(tensorc_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name} STATIC ${sources})
  tensorc_target(${name} ${ARGN})
endfunction()

# tensorc_tablegen(SOURCE OUTPUT ARGS...) runs mlir-tblgen on a file of this folder.
function(tensorc_tablegen source output)
  set(path ${CMAKE_CURRENT_BINARY_DIR}/${output})
  file(GLOB definitions CONFIGURE_DEPENDS *.td)
  list(TRANSFORM llvm_headers PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(
    OUTPUT ${path}
    COMMAND ${MLIR_TBLGEN} ${ARGN} ${includes} -I ${PROJECT_SOURCE_DIR} --write-if-changed
            ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${path}
    DEPENDS ${definitions})
  file(RELATIVE_PATH target ${PROJECT_BINARY_DIR} ${path})
  string(MAKE_C_IDENTIFIER ${target} target)
  add_custom_target(${target} DEPENDS ${path})
  add_dependencies(TensorcGenerated ${target})
endfunction()

# tensorc_stage(NAME [LIBRARIES...]) makes the library TensorcNAME of a folder with a Passes.td.
function(tensorc_stage name)
  tensorc_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name ${name})
  tensorc_library(Tensorc${name} TensorcDialect TensorcSupport ${ARGN})
endfunction()
