foreach(_hipgen_name ROCM_PATH ROCM_ROOT HIP_ROOT_DIR CUDAToolkit_ROOT CUDA_TOOLKIT_ROOT_DIR)
  _hipgen_default(${_hipgen_name} "${_hipgen_root}")
endforeach()
_hipgen_default(CMAKE_CUDA_COMPILER "${_hipgen_root}/@CUDA@")
_hipgen_default(CMAKE_CUDA_ARCHITECTURES @ARCHS@)
_hipgen_default(CMAKE_HIP_PLATFORM nvidia)
_hipgen_default(CMAKE_HIP_COMPILER "${_hipgen_root}/@HIP@")
_hipgen_default(CMAKE_HIP_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")

# CMake looks for `hip-lang` there when the compiler is clang.
set(CMAKE_HIP_COMPILER_ROCM_ROOT "${_hipgen_root}")
set(CMAKE_HIP_COMPILER_ROCM_LIB "${_hipgen_root}/lib")
