# Builds Routines.cpp into ARCH/order-LEVEL.bc, for the same levels as the matrix routines.

foreach(arch IN LISTS architectures)
  set(triple ${arch}-linux-gnu)
  if(arch STREQUAL wasm32)
    set(triple wasm32-wasip1)
  endif()
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${arch})
  foreach(level IN LISTS ${arch}_matrix_levels)
    set(name ${arch}/order-${level}.bc)
    add_custom_command(
      OUTPUT ${name}
      COMMAND ${TENSORC_CLANG} --target=${triple} ${${arch}_flags} ${${level}_matrix_flags}
              -std=c++20 -O2 -fPIC -ffreestanding -nostdlibinc -fno-exceptions -fno-stack-protector
              -ffp-contract=off -fno-unroll-loops -fvisibility=hidden -fno-ident -Wall -Wno-psabi
              -MD -MF ${name}.d -emit-llvm -c ${CMAKE_CURRENT_LIST_DIR}/Routines.cpp -o ${name}
      DEPFILE ${name}.d)
    tensorc_embed(${name})
  endforeach()
endforeach()
