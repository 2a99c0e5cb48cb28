// At -O2, GCC makes vectors only of loops whose length it knows.
#pragma GCC optimize("vect-cost-model=dynamic")

#include <algorithm>
#include <array>

#include "kernels/istft/overlap.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/istft/overlap_add_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudadsp::kernels::istft::HWY_NAMESPACE {
namespace {

// A tile of frames, lane by lane, keeps both the rows and the output in the cache.
constexpr std::int64_t kTileFrames = 512;

// One lane's sums for the positions from `first` to `end`.
template <class Real, int Parts>
void sumLane(const OverlapAdd& pass, std::int64_t first, std::int64_t end, int lane,
             double* HWY_RESTRICT sums) {
  const Overlap& o = pass.overlap;
  const std::int64_t carriedEnd =
      o.carried == nullptr ? first : std::clamp<std::int64_t>(o.size - o.hop, first, end);
  for (std::int64_t position = first; position < carriedEnd; ++position) {
    sums[position - first] = o.carried[(position + o.lag) * o.lanes() + lane];
  }
  std::fill(sums + (carriedEnd - first), sums + (end - first), 0);
  const double* window = pass.window;
  std::int64_t slice = first < o.size ? 0 : (first - o.size) / o.hop + 1;
  for (; slice < o.slices && slice * o.hop < end; ++slice) {
    const std::int64_t start = slice * o.hop;
    const Real* row = static_cast<const Real*>(pass.rows) +
                      (slice * o.channels + lane / Parts) * o.size * Parts + lane % Parts;
    const std::int64_t last = std::min<std::int64_t>(end - start, o.size);
    for (std::int64_t i = std::max<std::int64_t>(first - start, 0); i < last; ++i) {
      sums[start - first + i] += row[i * Parts] * window[i];
    }
  }
}

// Writes the sums of the target's first `frames`, from position `start` on. Those before
// `gainsEnd` take their edge gains.
template <class Real, class Sum>
void writeSums(const OverlapAdd& pass, std::int64_t start, std::int64_t frames,
               std::int64_t gainsEnd, const SampleView& target) {
  const Overlap& o = pass.overlap;
  const auto sum = o.parts == 1 ? sumLane<Real, 1> : sumLane<Real, 2>;
  const std::int64_t step = target.frameStride;
  HWY_ALIGN double sums[kTileFrames];
  for (std::int64_t first = start; first < start + frames; first += kTileFrames) {
    const std::int64_t count = std::min(kTileFrames, start + frames - first);
    const std::int64_t gains = std::clamp(gainsEnd, first, first + count) - first;
    for (int lane = 0; lane < o.lanes(); ++lane) {
      sum(pass, first, first + count, lane, sums);
      for (std::int64_t i = 0; i < gains; ++i) sums[i] *= o.edgeGains[first + i - o.edgeStart];
      Sum* place = reinterpret_cast<Sum*>(target.data) + target.indexOf(first - start, lane);
      if (step == 1) {
        for (std::int64_t i = 0; i < count; ++i) place[i] = static_cast<Sum>(sums[i]);
      } else {
        for (std::int64_t i = 0; i < count; ++i) place[i * step] = static_cast<Sum>(sums[i]);
      }
    }
  }
}

template <class Real>
void addAs(const OverlapAdd& pass) {
  const Overlap& o = pass.overlap;
  writeSums<Real, Real>(pass, o.outputStart, o.outputFrames, o.edgeEnd, o.output);
  const SampleView next{reinterpret_cast<std::byte*>(o.nextCarried), o.lanes(), o.parts,
                        SampleType::F64, o.parts == 2};
  writeSums<Real, double>(pass, o.slices * o.hop - o.lag, pass.frames() - o.outputFrames, INT64_MIN,
                          next);
}

void add(const OverlapAdd& pass) {
  (pass.overlap.output.type == SampleType::F64 ? addAs<double> : addAs<float>)(pass);
}

}  // namespace
}  // namespace cudadsp::kernels::istft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudadsp::kernels::istft {

HWY_EXPORT(add);

void overlapAddOnCpu(const OverlapAdd& pass) { HWY_DYNAMIC_DISPATCH(add)(pass); }

}  // namespace cudadsp::kernels::istft
#endif
