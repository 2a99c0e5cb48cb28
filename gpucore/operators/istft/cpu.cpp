#include <algorithm>

#include "gpucore/operators/istft/synthesis.h"

namespace cudadsp::cpu {

std::unique_ptr<Synthesis> makeFusedSynthesis(Queue& /*queue*/, const SynthesisSpec& /*spec*/) {
  return nullptr;
}

void overlapAdd(Queue& /*queue*/, const OverlapAdd& pass) {
  // A tile of samples, lane by lane, keeps both the rows and the output in the cache.
  constexpr std::int64_t kTile = 64;
  visitFloat(pass.overlap.type, [pass]<class Real>(Real) {
    for (std::int64_t first = 0; first < pass.samples(); first += kTile) {
      const std::int64_t end = std::min(first + kTile, pass.samples());
      for (int lane = 0; lane < pass.overlap.lanes(); ++lane) {
        for (std::int64_t sample = first; sample < end; ++sample) pass.run<Real>(sample, lane);
      }
    }
  });
}

}  // namespace cudadsp::cpu
