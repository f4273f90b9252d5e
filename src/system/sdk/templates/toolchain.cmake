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
endif()
set(CMAKE_LIBRARY_ARCHITECTURE @MULTIARCH@)

