#include "kernels/fir/cpu_loops.h"

#include <algorithm>

namespace cudadsp::kernels::fir {
namespace {

// In blocks whose reads and writes both stay in the cache.
template <class Real>
void fillLines(const Signal& signal, const Lines& lines, std::int64_t first, std::int64_t end) {
  constexpr std::int64_t kBlockFrames = 128;
  const int lanes = signal.channels * signal.samples.lanesPerChannel();
  for (; first < end; first += kBlockFrames) {
    const std::int64_t stop = std::min(first + kBlockFrames, end);
    const std::int64_t from = std::clamp<std::int64_t>(0, first, stop);
    const std::int64_t to = std::clamp(signal.frames, from, stop);
    for (int lane = 0; lane < lanes; ++lane) {
      Real* line = lines.at<Real>(lane, first);
      line = std::fill_n(line, from - first, 0);
      const Real* source = signal.as<Real>() + from * lanes + lane;
      if (lanes == 1) {
        line = std::copy_n(source, to - from, line);
      } else {
#pragma GCC unroll 4
        for (std::int64_t i = 0; i < to - from; ++i) *line++ = source[i * lanes];
      }
      std::fill_n(line, stop - to, 0);
    }
  }
}

}  // namespace

void takeInStridedOnCpu(const Intake& intake) {
  const Signal& signal = intake.signal;
  const int lanes = intake.type.numbers();
  visitValue(intake.type, [&]<class Value>(Value) {
    auto* target = static_cast<Value*>(intake.target);
    for (std::int64_t frame = intake.first; frame < signal.frames; ++frame) {
      for (int channel = 0; channel < signal.channels; ++channel, ++target) {
        *target =
            loadValueAt<Value>(signal.samples, signal.samples.indexOf(frame, channel * lanes));
        signal.tally->nonFinite += frame >= intake.firstCounted && !isFinite(*target) ? 1 : 0;
      }
    }
  });
}

void fillLinesOnCpu(const DirectSum& sum, const Lines& lines, std::int64_t first,
                    std::int64_t end) {
  visitReal(sum.type.precision,
            [&]<class Real>(Real) { fillLines<Real>(sum.signal, lines, first, end); });
}

}  // namespace cudadsp::kernels::fir
