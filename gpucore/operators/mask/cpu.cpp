#include "gpucore/operators/mask/spectrum_mask.h"

#include "gpucore/runtime/tally.h"

namespace cudadsp::cpu {

void applyMask(Queue& queue, const Masking& masking) {
  std::uint64_t count = 0;
  visitFloat(masking.type, [&count, masking]<class Real>(Real) {
    for (std::int64_t first = 0; first < masking.bins; first += masking.gainCount) {
      for (std::int64_t i = 0; i < masking.gainCount; ++i) {
        count += masking.apply<Real>(first + i, i);
      }
    }
  });
  addToTally(queue.tally()->nonFinite, count);
}

}  // namespace cudadsp::cpu
