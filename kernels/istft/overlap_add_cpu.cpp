#include <algorithm>

#include "kernels/istft/overlap.h"

namespace cudadsp::kernels::istft {

void overlapAddOnCpu(const OverlapAdd& pass) {
  // A tile of frames, lane by lane, keeps both the rows and the output in the cache.
  constexpr std::int64_t kTile = 64;
  visitReal(precisionFor(pass.overlap.output.type), [pass]<class Real>(Real) {
    for (std::int64_t first = 0; first < pass.frames(); first += kTile) {
      const std::int64_t end = std::min(first + kTile, pass.frames());
      for (int lane = 0; lane < pass.overlap.lanes(); ++lane) {
        for (std::int64_t frame = first; frame < end; ++frame) pass.run<Real>(frame, lane);
      }
    }
  });
}

}  // namespace cudadsp::kernels::istft
