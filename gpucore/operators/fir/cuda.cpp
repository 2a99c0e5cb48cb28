#include <algorithm>
#include <limits>

#include "gpucore/operators/fft/row_fft.h"
#include "gpucore/operators/fir/sum_engines.h"
#include "gpucore/runtime/cuda/launch.h"
#include "kernels/fir/launches.h"

namespace cudadsp::cuda {
namespace {

using namespace fir;

// Whether each input phase has that many taps for each output phase.
bool hasTapsPerBranch(const Filter& filter, int taps) {
  return filter.tapCount() >= std::int64_t{taps} * filter.up * filter.down;
}

bool canSlide(const Filter& filter) { return !filter.complexTaps && hasTapsPerBranch(filter, 1); }

std::vector<double> tapsBySet(const Filter& filter) {
  const std::size_t count = filter.tapCount();
  const std::size_t padded = canSlide(filter) ? std::size_t{kSlideTaps} * filter.up *
                                                    slideParts(count, filter.up, filter.down)
                                              : count;
  const int parts = filter.numbersPerTap();
  std::vector<double> table(padded * filter.tapSets * parts);
  for (int set = 0; set < filter.tapSets; ++set) {
    const std::span<const double> taps = filter.tapsOf(set);
    for (std::size_t tap = 0; tap < count; ++tap) {
      std::copy_n(&taps[tap * parts], parts, &table[(tap * filter.tapSets + set) * parts]);
    }
  }
  return table;
}

// Such a channel should come out bit for bit, which the tensor cores' 22 bits would not give.
bool copiesAChannel(const Filter& filter) {
  for (int set = 0; set < filter.tapSets; ++set) {
    if (std::ranges::count_if(filter.tapsOf(set), [](double tap) { return tap != 0; }) == 1)
      return true;
  }
  return false;
}

// The fast kernels step through a lane by 32-bit counts.
bool hasShortStrides(const DirectSum& sum) {
  constexpr std::int64_t kMost = std::numeric_limits<int>::max();
  return std::abs(sum.signal.samples.frameStride) * std::max(sum.down, 4) < kMost &&
         std::abs(sum.output.frameStride) * 32 < kMost;
}

class DirectEngine final : public SumEngine {
 public:
  DirectEngine(Queue& queue, const Filter& filter)
      : SumEngine(queue, filter, tapsBySet(filter)),
        form_{filter.type.precision, filter.type.precision == Precision::Single &&
                                         streamOf(queue).tensorCores && !copiesAChannel(filter)},
        matrices_(queue) {
    constexpr std::int64_t kMostWeights = 1 << 24;
    if (filter.longestPhase() <= form_.longestPhase()) {
      band_ = planBand(filter, form_.slots(), kRoundRows, kMostWeights);
    }
  }

  // With fewer taps than `down` some samples are never read, so they would not be counted.
  [[nodiscard]] bool readsInputOf(SampleType type) const override {
    return filter().tapCount() >= filter().down && isReadInBatches(type, filter().type);
  }
  [[nodiscard]] bool writesOutputOf(SampleType type) const override {
    return isWrittenDirectly(type, filter().type.precision);
  }
  [[nodiscard]] bool takesAnyLayout() const override { return true; }

 private:
  void compute(const DirectSum& sum) override {
    const kernels::Stream& stream = streamOf(queue());
    // What the single outputs' kernel multiplies while a fast one waits for memory once.
    const double productsPerRound = 3000.0 * stream.multiprocessors;
    const double products = 1.0 * sum.outputs * sum.signal.channels * sum.longestPhase();
    const auto outruns = [&](int rounds) {
      return hasShortStrides(sum) && products > rounds * productsPerRound;
    };
    if (band_ && !prefersSliding(sum) && outruns(band_->rows / kRoundRows)) {
      launch(queue(), "filter", launchBand, sum, bandOnCard(*band_));
    } else if (canSlide(filter()) && outruns(slideRounds(stream, sum))) {
      launch(queue(), "filter", launchSlide, sum);
    } else {
      launch(queue(), "filter", launchSingleOutputs, sum);
    }
  }

  [[nodiscard]] bool prefersSliding(const DirectSum& sum) const {
    if (!canSlide(filter()) || !hasTapsPerBranch(filter(), 4)) return false;
    const int neighbours = sum.signal.samples.isTimeMajor() ? sum.signal.channels : 1;
    if (sum.tapSets > 1 && neighbours >= 4) return true;
    // A few tiles would leave the card idle through all of a long band's rounds.
    const std::int64_t tiles = sum.outputs * sum.signal.channels / (form_.slots() * kTileLanes);
    if (8 * (tiles + 1) < streamOf(queue()).multiprocessors &&
        sum.longestPhase() > 4 * kRoundRows && hasTapsPerBranch(filter(), 10)) {
      return true;
    }
    // Sliding loads each sample more often, so it needs many to lie side by side in one read.
    const std::int64_t abreast = std::int64_t{neighbours} * sum.down;
    if (!form_.tensorCores) return hasTapsPerBranch(filter(), 10) && abreast >= 4;
    const bool longFilter = hasTapsPerBranch(filter(), 2 * kSlideTaps);
    return sum.down >= (longFilter || sum.signal.channels < 32 ? 48 : 16) * sum.up;
  }

  // The matrices are made for the first buffer that is large enough to want them.
  BandOnCard bandOnCard(const Band& band) {
    if (!scale_) {
      const BandTable table = form_.table(bandWeights(filter(), band), filter().complexTaps);
      matrices_.assign(table.matrices);
      scale_ = table.scale;
    }
    return {form_, band, matrices_.data(), *scale_};
  }

  BandForm form_;
  std::optional<Band> band_;
  DeviceMemory matrices_;
  std::optional<float> scale_;
};

std::vector<double> tapsByColumn(const Filter& filter, int channels) {
  const std::size_t longest = tapsInPhase(filter.tapCount(), channels, 0);
  std::vector<double> table(longest * channels);
  for (int index = 0; index < channels; ++index) {
    const FoldColumn column = foldColumn(filter.tapCount(), channels, index);
    for (int i = 0; i < column.count; ++i) {
      table[i * channels + index] = filter.taps[column.lag + (column.count - 1 - i) * channels];
    }
  }
  return table;
}

class BankEngine final : public FoldEngine {
 public:
  BankEngine(Queue& queue, const Filter& filter, int channels)
      : FoldEngine(queue, filter, channels, tapsByColumn(filter, channels)),
        queue_(queue),
        twiddles_(queue) {
    const std::vector<float> twiddles = bankTwiddles(streamOf(queue), channels);
    if (filter.type.precision == Precision::Single && !twiddles.empty()) {
      twiddles_.assign(twiddles);
    } else {
      fft_ = cuda::makeRowFft(queue, {FftKind::Forward, filter.type.precision, channels});
    }
  }

  // With fewer taps than a hop some samples are never read, so they would not be counted.
  [[nodiscard]] bool readsInputOf(SampleType type) const override {
    return shape().tapCount >= shape().hop() && isReadInBatches(type, shape().type);
  }

 private:
  void compute(const Fold& fold) override {
    if (fft_) {
      launch(queue_, "filter the channels", launchFold, fold);
      fft_->run(fold.output, fold.output, fold.outputs);
    } else {
      launch(queue_, "split the channels", launchBank, fold, twiddles_.as<float>());
    }
  }

  Queue& queue_;
  DeviceMemory twiddles_;
  std::unique_ptr<RowFft> fft_;  // unless one kernel does it all
};

}  // namespace

void takeIn(Queue& queue, const Intake& intake) {
  launch(queue, "convert and tune samples", launchIntake, intake);
}

// As on an H100, with and without its tensor cores.
std::int64_t mostDirectTaps(const Queue& queue, const Filter& filter) {
  const std::int64_t period = std::int64_t{filter.up} * filter.down;
  if (filter.type.precision == Precision::Double) return period == 1 ? 8 : 24 * period;
  if (!streamOf(queue).tensorCores) return period == 1 ? 16 : 64 * period;
  if (period == 1) return filter.tapSets > 1 || filter.complexTaps ? 16 : 48;
  return (filter.up == 1 ? 128 : 256) * period;
}

std::unique_ptr<Engine> makeDirectEngine(Queue& queue, const Filter& filter) {
  return std::make_unique<DirectEngine>(queue, filter);
}

std::unique_ptr<Engine> makeBankEngine(Queue& queue, const Filter& filter, int channels) {
  return std::make_unique<BankEngine>(queue, filter, channels);
}

}  // namespace cudadsp::cuda
