#include <algorithm>

#include "gpucore/operators/fft/row_fft.h"
#include "gpucore/operators/fir/sum_engines.h"
#include "gpucore/operators/samples/samples.h"
#include "gpucore/runtime/workers.h"
#include "kernels/fir/cpu_loops.h"

namespace cudadsp::cpu {
namespace {

using namespace fir;

// Of items that take that many products each. Vectors make a few dozen in the time of one number.
std::int64_t grainFor(std::int64_t products) {
  return divideUp(32 * kLeastNumbersForAWorker, products);
}

std::vector<double> tapsByPhase(const Filter& filter) {
  const std::size_t longest = filter.longestPhase();
  const int parts = filter.numbersPerTap();
  const int tapCount = filter.tapCount();
  std::vector<double> table(filter.up * longest * parts * filter.tapSets + kMostOverread);
  for (int row = 0; row < parts * filter.tapSets; ++row) {
    const std::span<const double> taps = filter.tapsOf(row / parts);
    for (int tap = 0; tap < tapCount; ++tap) {
      table[(row * filter.up + tap % filter.up + 1) * longest - 1 - tap / filter.up] =
          taps[tap * parts + row % parts];
    }
  }
  return table;
}

// A Band does twice the products in the same time, and has no vector to add up for each output.
std::optional<Band> bandFor(const Filter& filter) {
  constexpr std::int64_t kMostWeights = 1 << 22;
  const auto band = planBand(filter, bandSlotsOnCpu(filter.type.precision), 1, kMostWeights);
  return band && band->rows <= 2 * filter.longestPhase() + 8 * band->slots ? band : std::nullopt;
}

class DirectEngine final : public SumEngine {
 public:
  DirectEngine(Queue& queue, const Filter& filter)
      : SumEngine(queue, filter, tapsByPhase(filter)),
        band_(bandFor(filter)),
        matrices_(band_ ? uploadAs(queue, bandWeights(filter, *band_), filter.type.precision)
                        : DeviceMemory(queue)),
        lines_(queue) {}

 private:
  void compute(const DirectSum& sum) override {
    // With fewer outputs most of a matrix's slots would be idle.
    if (band_ && 2 * sum.outputs >= band_->groupOutputs) {
      const Band band = *band_;
      const Lines lines = linesFor(sum, band.rows);
      const BandItems items{band, Laps(sum, band), matrices_.data(),
                            sum.signal.channels / sum.tapSets * sum.type.numbers()};
      parallelFor(items.perMatrix() * band.groups * sum.tapSets,
                  grainFor(std::int64_t{band.rows} * band.slots * BandItems::kColumns),
                  [&](auto first, auto end) { sumBandOnCpu(sum, lines, items, first, end); });
    } else {
      const Lines lines = linesFor(sum, sum.longestPhase());
      parallelFor(sum.outputs * sum.signal.channels,
                  grainFor(2 * sum.longestPhase() * sum.type.numbers() + 256),
                  [&](auto first, auto end) { sumSinglyOnCpu(sum, lines, first, end); });
    }
  }

  // The outputs' newest frames, and `margin` more on each side.
  Lines linesFor(const DirectSum& sum, int margin) {
    const std::int64_t firstFrame = sum.position / sum.up - margin;
    const std::int64_t frames = (sum.position + (sum.outputs - 1) * sum.down) / sum.up + margin +
                                kMostOverread - firstFrame;
    // An odd count of cache lines, so that the lanes do not meet in the cache.
    const std::int64_t pitch = (divideUp(frames, 16) | 1) * 16;
    const int lanes = sum.signal.channels * sum.type.numbers();
    lines_.reserve(pitch * lanes * realBytes(sum.type.precision));
    const Lines lines{lines_.data(), pitch, firstFrame};
    parallelFor(frames, divideUp(kLeastNumbersForAWorker, lanes), [&](auto first, auto end) {
      fillLinesOnCpu(sum, lines, firstFrame + first, firstFrame + end);
    });
    return lines;
  }

  std::optional<Band> band_;
  DeviceMemory matrices_;
  DeviceMemory lines_;
};

std::vector<double> tapsForBothParts(const Filter& filter) {
  std::vector<double> table(2 * filter.taps.size());
  for (std::size_t i = 0; i < table.size(); ++i) table[table.size() - 1 - i] = filter.taps[i / 2];
  return table;
}

class BankEngine final : public FoldEngine {
 public:
  BankEngine(Queue& queue, const Filter& filter, int channels)
      : FoldEngine(queue, filter, channels, tapsForBothParts(filter)),
        fft_(cpu::makeRowFft(queue, {FftKind::Forward, filter.type.precision, channels})) {}

 private:
  void compute(const Fold& fold) override {
    parallelFor(fold.outputs, grainFor(2 * std::int64_t{fold.tapCount}), [&](auto first, auto end) {
      for (auto row = first; row < end; ++row) foldRowOnCpu(fold, row);
    });
    fft_->run(fold.output, fold.output, fold.outputs);
  }

  std::unique_ptr<RowFft> fft_;
};

}  // namespace

// Unlike the card, the CPU is fastest with one plain pass after another.
void takeIn(Queue& queue, const Intake& intake) {
  const Signal& signal = intake.signal;
  const SampleView& samples = signal.samples;
  if (signal.isDense()) {
    countNonFinite(queue, {samples.from(intake.firstCounted).data, samples.type, samples.complex,
                           (signal.frames - intake.firstCounted) * signal.channels});
    convertSamples(
        queue, {samples.from(intake.first).data, samples.type, intake.target, intake.type.stored(),
                (signal.frames - intake.first) * samples.frameStride});
  } else {
    takeInStridedOnCpu(intake);
  }
  if (signal.mixer.active()) mixOnCpu(intake);
}

// With AVX2.
std::int64_t mostDirectTaps(const Queue& /*queue*/, const Filter& filter) {
  return std::int64_t{192} * filter.up * filter.down;
}

std::unique_ptr<Engine> makeDirectEngine(Queue& queue, const Filter& filter) {
  return std::make_unique<DirectEngine>(queue, filter);
}

std::unique_ptr<Engine> makeBankEngine(Queue& queue, const Filter& filter, int channels) {
  return std::make_unique<BankEngine>(queue, filter, channels);
}

}  // namespace cudadsp::cpu
