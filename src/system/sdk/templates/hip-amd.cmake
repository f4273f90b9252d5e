set(HIP_COMPILER clang)
set(HIP_RUNTIME rocclr)
if(TARGET hip::host)
  return()
endif()

add_library(hip::amdhip64 SHARED IMPORTED)
set_target_properties(hip::amdhip64 PROPERTIES
  IMPORTED_LOCATION "${_hipgen_root}/lib/libamdhip64.so"
  INTERFACE_INCLUDE_DIRECTORIES "${_hipgen_root}/include")

add_library(hip::host INTERFACE IMPORTED)
target_compile_definitions(hip::host INTERFACE __HIP_PLATFORM_AMD__=1)
target_link_libraries(hip::host INTERFACE hip::amdhip64)

# It makes its users' C++ sources HIP.
add_library(hip::device INTERFACE IMPORTED)
target_compile_options(hip::device INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-x hip>")
target_link_libraries(hip::device INTERFACE hip::host "$<$<LINK_LANGUAGE:CXX>:--hip-link>")
foreach(_hipgen_gpu IN LISTS GPU_TARGETS)
  target_compile_options(hip::device INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:--offload-arch=${_hipgen_gpu}>")
  target_link_libraries(hip::device INTERFACE "$<$<LINK_LANGUAGE:CXX>:--offload-arch=${_hipgen_gpu}>")
endforeach()
