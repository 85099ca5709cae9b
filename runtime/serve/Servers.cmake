# Builds and embeds the servers of protocol.h: ARCH/serve, serve.exe and serve.mjs.

# tensorc_add_server(NAME PLATFORM SOURCE [ARGUMENT...])
function(tensorc_add_server name platform source)
  tensorc_get_clang(clang ${platform})
  set(sources serve.c ${source} serve.h protocol.h ../include/tensorc/tensorc.h)
  list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/)
  list(SUBLIST sources 0 2 compiled)
  list(TRANSFORM windows_stubs PREPEND ${CMAKE_CURRENT_BINARY_DIR}/x86_64-windows/ OUTPUT_VARIABLE stubs)
  add_custom_command(
    OUTPUT ${name}
    COMMAND ${clang} -fuse-ld=lld -s ${compiled} ${ARGN} -o ${name}
    DEPENDS ${sources} ${stubs})
  tensorc_embed(${name})
endfunction()

foreach(arch x86_64 aarch64)
  if(arch IN_LIST architectures)
    tensorc_add_server(${arch}/serve ${arch}-gnu linux.c -ldl)
  endif()
endforeach()
tensorc_add_server(serve.exe x86_64-windows windows.c -nostdlib -Wl,--entry=serve,--no-insert-timestamp
                   x86_64-windows/kernel32.lib x86_64-windows/ucrtbase.lib)
tensorc_embed(serve.mjs ${CMAKE_CURRENT_LIST_DIR}/serve.mjs)
