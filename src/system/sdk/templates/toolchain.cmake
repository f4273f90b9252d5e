# Written by hipgen. Each setting is a default: `-D`, or `CC` and `CXX` in the environment, win over it.
set(_hipgen_root @ROOT@)

macro(_hipgen_default name value)
  if(NOT DEFINED ${name})
    set(${name} "${value}" CACHE STRING "From hipgen's toolchain file")
  endif()
endmacro()

if("$ENV{CC}" STREQUAL "")
  _hipgen_default(CMAKE_C_COMPILER "${_hipgen_root}/@C@")
endif()
if("$ENV{CXX}" STREQUAL "")
  _hipgen_default(CMAKE_CXX_COMPILER "${_hipgen_root}/@CXX@")
endif()

# CMake reads this file several times.
if(NOT _hipgen_has_paths)
  set(_hipgen_has_paths TRUE)
  list(APPEND CMAKE_PREFIX_PATH "${_hipgen_root}" @TOOLKIT@)
  list(APPEND CMAKE_LIBRARY_PATH @C_LIBRARY@)

  # A folder that configures again outside `hipgen exec` must find the same toolchain.
  string(FIND ":$ENV{PATH}:" ":${_hipgen_root}/bin:" _hipgen_at)
  if(_hipgen_at LESS 0)
    set(ENV{PATH} "${_hipgen_root}/bin:$ENV{PATH}")
    foreach(_hipgen_name IN ITEMS @ROOT_NAMES@)
      set(ENV{${_hipgen_name}} "${_hipgen_root}")
    endforeach()
  endif()
endif()
set(CMAKE_LIBRARY_ARCHITECTURE @MULTIARCH@)

