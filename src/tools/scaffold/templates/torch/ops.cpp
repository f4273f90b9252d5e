#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <Python.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#if defined(USE_ROCM)
#include <c10/hip/HIPStream.h>
#elif defined(WITH_GPU)
#include <c10/cuda/CUDAStream.h>
#endif

#include "saxpy.h"

namespace {

/// The arguments as dense floats, and room for the result.
struct Operands {
  Operands(const at::Tensor& any_x, const at::Tensor& any_y) : x(any_x.contiguous()), y(any_y.contiguous()) {
    TORCH_CHECK(x.sizes() == y.sizes(), "x has the shape ", x.sizes(), " and y has ", y.sizes());
    TORCH_CHECK(x.device() == y.device(), "x is on ", x.device(), " and y is on ", y.device());
    TORCH_CHECK(x.scalar_type() == at::kFloat && y.scalar_type() == at::kFloat, "x and y must be float32");
    out = at::empty(x.sizes(), x.options());
  }

  at::Tensor x, y, out;
};

at::Tensor saxpy_on_cpu(double a, const at::Tensor& any_x, const at::Tensor& any_y) {
  const Operands operands(any_x, any_y);
  const float* x = operands.x.data_ptr<float>();
  const float* y = operands.y.data_ptr<float>();
  float* out = operands.out.data_ptr<float>();

  const std::int64_t count = operands.out.numel();
  for (std::int64_t i = 0; i < count; ++i) out[i] = static_cast<float>(a) * x[i] + y[i];
  return operands.out;
}

#ifdef WITH_GPU
/// The stream that the caller's other work on the current GPU goes to.
void* current_stream() {
#ifdef USE_ROCM
  return c10::hip::getCurrentHIPStream().stream();
#else
  return c10::cuda::getCurrentCUDAStream().stream();
#endif
}

at::Tensor saxpy_on_gpu(double a, const at::Tensor& any_x, const at::Tensor& any_y) {
  const Operands operands(any_x, any_y);
  const c10::DeviceGuard on_its_gpu(operands.x.device());

  const char* error = launch_saxpy(static_cast<float>(a), operands.x.data_ptr<float>(), operands.y.data_ptr<float>(),
                                   operands.out.data_ptr<float>(), operands.out.numel(), current_stream());
  TORCH_CHECK(error == nullptr, "cannot start saxpy: ", error);
  return operands.out;
}
#endif

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C", nullptr, 0, nullptr, nullptr, nullptr, nullptr, nullptr};

}  // namespace

TORCH_LIBRARY(@identifier@, library) { library.def("saxpy(float a, Tensor x, Tensor y) -> Tensor"); }

TORCH_LIBRARY_IMPL(@identifier@, CPU, library) { library.impl("saxpy", saxpy_on_cpu); }

#ifdef WITH_GPU
// PyTorch calls AMD's GPUs CUDA too.
TORCH_LIBRARY_IMPL(@identifier@, CUDA, library) { library.impl("saxpy", saxpy_on_gpu); }
#endif

// The module is empty. Importing it registers the operator.
PyMODINIT_FUNC PyInit__C() { return PyModule_Create(&definition); }
