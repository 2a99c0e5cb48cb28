// At -O2, GCC makes vectors only of loops whose length it knows.
#pragma GCC optimize("vect-cost-model=dynamic")

#include "kernels/mask/mask_cpu.h"

#include <algorithm>

namespace cudadsp::kernels::mask {

template <class Real>
void maskOnCpu(const Masking<Real>& job, std::int64_t columns, std::int64_t first,
               std::int64_t end) {
  while (first < end) {
    const std::int64_t count = std::min(end - first, columns - first % columns);
    const Real* gains = job.gains + first % columns;
    const NumberPair<Real>* input = job.input + first;
    NumberPair<Real>* output = job.output + first;
    for (std::int64_t i = 0; i < count; ++i) {
      const auto [x, y] = input[i];
      output[i] = {x * gains[i], y * gains[i]};
    }
    first += count;
  }
}

template void maskOnCpu(const Masking<float>&, std::int64_t, std::int64_t, std::int64_t);
template void maskOnCpu(const Masking<double>&, std::int64_t, std::int64_t, std::int64_t);

}  // namespace cudadsp::kernels::mask
