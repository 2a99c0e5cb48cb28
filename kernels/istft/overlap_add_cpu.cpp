// At -O2, GCC makes vectors only of loops whose length it knows.
#pragma GCC optimize("vect-cost-model=dynamic")

#include <algorithm>
#include <array>

#include "kernels/istft/overlap.h"

namespace cudadsp::kernels::istft {
namespace {

// A tile of frames, lane by lane, keeps both the rows and the output in the cache.
constexpr std::int64_t kTileFrames = 256;

// One lane's sums for the positions from `first` to `end`.
template <class Real, int Parts>
void sumLane(const OverlapAdd& pass, std::int64_t first, std::int64_t end, int lane, double* sums) {
  const Overlap& o = pass.overlap;
  for (std::int64_t position = first; position < end; ++position) {
    sums[position - first] = o.carriedAt(position, lane);
  }
  std::int64_t slice = first < o.size ? 0 : (first - o.size) / o.hop + 1;
  for (; slice < o.slices && slice * o.hop < end; ++slice) {
    const std::int64_t start = slice * o.hop;
    const Real* row = static_cast<const Real*>(pass.rows) +
                      (slice * o.channels + lane / Parts) * o.size * Parts + lane % Parts;
    const std::int64_t last = std::min<std::int64_t>(end - start, o.size);
    for (std::int64_t i = std::max<std::int64_t>(first - start, 0); i < last; ++i) {
      sums[start - first + i] += row[i * Parts] * pass.window[i];
    }
  }
}

// Calls take(position, lane, sum) for `frames` positions from `start` on.
template <class Real, class Take>
void forEachSum(const OverlapAdd& pass, std::int64_t start, std::int64_t frames, Take take) {
  const auto sum = pass.overlap.parts == 1 ? sumLane<Real, 1> : sumLane<Real, 2>;
  std::array<double, kTileFrames> sums{};
  for (std::int64_t first = start; first < start + frames; first += kTileFrames) {
    const std::int64_t end = std::min(first + kTileFrames, start + frames);
    for (int lane = 0; lane < pass.overlap.lanes(); ++lane) {
      sum(pass, first, end, lane, sums.data());
      for (std::int64_t i = first; i < end; ++i) take(i, lane, sums[i - first]);
    }
  }
}

}  // namespace

void overlapAddOnCpu(const OverlapAdd& pass) {
  const Overlap o = pass.overlap;
  visitReal(precisionFor(o.output.type), [&]<class Real>(Real) {
    forEachSum<Real>(
        pass, o.outputStart, o.outputFrames,
        [o](std::int64_t position, int lane, double sum) { o.emit<Real>(position, lane, sum); });
    const std::int64_t kept = o.slices * o.hop - o.lag;
    forEachSum<Real>(pass, kept, pass.frames() - o.outputFrames,
                     [o, kept](std::int64_t position, int lane, double sum) {
                       o.nextCarried[(position - kept) * o.lanes() + lane] = sum;
                     });
  });
}

}  // namespace cudadsp::kernels::istft
