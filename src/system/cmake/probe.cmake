cmake_minimum_required(VERSION 3.28)
project(probe LANGUAGES @LANGUAGES@)

# A target that needs a later standard than hipgen's default shows by its flag.
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_SKIP_RPATH ON)
set(CMAKE_FIND_USE_PACKAGE_REGISTRY OFF)

# The package that was just built or fetched wins over one of the machine's.
set(probe_prefix @PREFIX@)
if(probe_prefix)
  list(PREPEND CMAKE_PREFIX_PATH "${probe_prefix}")
  set(CMAKE_FIND_PACKAGE_PREFER_CONFIG ON)
endif()
set(probe_package @PACKAGE@)
find_package(${probe_package} REQUIRED)

list(GET probe_package 0 probe_name)
set(probe_folder "${${probe_name}_DIR}")
cmake_path(IS_PREFIX probe_prefix "${probe_folder}" NORMALIZE probe_is_own)
if(probe_prefix AND probe_folder AND NOT probe_is_own)
  unset(${probe_name}_DIR CACHE)
  message(FATAL_ERROR "The dependency installs no package ${probe_name}. The one in ${probe_folder} is not its own.")
endif()

# CMake omits a folder that the compiler searches anyway, and the toolchain's wrappers search more than a build does.
foreach(language @LANGUAGES@)
  list(FILTER CMAKE_${language}_IMPLICIT_INCLUDE_DIRECTORIES EXCLUDE REGEX "/usr/include$")
  list(REMOVE_ITEM CMAKE_${language}_IMPLICIT_INCLUDE_DIRECTORIES "${_hipgen_root}/include")
endforeach()

foreach(target @TARGETS@)
  if(NOT TARGET "${target}")
    get_directory_property(known IMPORTED_TARGETS)
    list(FILTER known EXCLUDE REGEX "^(hip-lang|Threads)::")
    list(JOIN known ", " known)
    message(FATAL_ERROR "It has no target ${target}. It has: ${known}")
  endif()
endforeach()

set(languages @LANGUAGES@)
set(sources @SOURCES@)
foreach(language source IN ZIP_LISTS languages sources)
  add_executable(without_${language} ${source})
  add_executable(with_${language} ${source})
  target_link_libraries(with_${language} PRIVATE @TARGETS@)
endforeach()
