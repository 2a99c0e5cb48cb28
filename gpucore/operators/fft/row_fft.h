#pragma once

#include <cstdint>
#include <memory>

#include "gpucore/runtime/queue.h"
#include "kernels/fft/row_spec.h"

namespace cudadsp {

using kernels::fft::FftKind;
using kernels::fft::RowFftSpec;

// Unscaled transforms of dense rows, of any length: what other operators build on. All planning is
// done when it is made, whatever row counts follow.
class RowFft {
 public:
  virtual ~RowFft() = default;

  // Both pointers are aligned as complex numbers, and are equal (complex kinds only) or apart.
  // RealBackward overwrites its input; the other kinds leave it alone.
  virtual void run(const void* input, void* output, std::int64_t rows) = 0;
};

// Null only for blocks that the backend does not transform whole.
std::unique_ptr<RowFft> makeRowFft(Queue& queue, const RowFftSpec& spec);

namespace cpu {
std::unique_ptr<RowFft> makeRowFft(Queue& queue, const RowFftSpec& spec);
}
namespace cuda {
std::unique_ptr<RowFft> makeRowFft(Queue& queue, const RowFftSpec& spec);
}

}  // namespace cudadsp
