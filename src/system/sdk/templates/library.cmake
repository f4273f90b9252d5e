# Written by hipgen.
include("${CMAKE_CURRENT_LIST_DIR}/../hip/hip-config.cmake")

string(TOUPPER @PACKAGE@ _hipgen_upper)
foreach(_hipgen_prefix @PACKAGE@ ${_hipgen_upper})
  set(${_hipgen_prefix}_INCLUDE_DIR "${_hipgen_root}/include")
  set(${_hipgen_prefix}_INCLUDE_DIRS @INCLUDE@)
  set(${_hipgen_prefix}_LIBRARIES @TARGET@)
endforeach()

if(NOT TARGET @TARGET@)
  add_library(@TARGET@ INTERFACE IMPORTED)
  set_property(TARGET @TARGET@ PROPERTY INTERFACE_INCLUDE_DIRECTORIES @INCLUDE@)
  set_property(TARGET @TARGET@ PROPERTY INTERFACE_LINK_LIBRARIES @FILES@ @RUNTIME@)
endif()
