// The kernels that take any settings, with a thread for each value.
#include <algorithm>

#include "kernels/fir/batch.cuh"
#include "kernels/fir/launches.h"

namespace cudadsp::kernels::fir {
namespace {

template <class Value>
__global__ void takeIn(const Intake intake) {
  const Signal& signal = intake.signal;
  const std::int64_t skipped = intake.first * signal.channels;
  unsigned nonFinite = 0;
  forEachItem(signal.frames * signal.channels - skipped, [&](std::int64_t item) {
    const std::int64_t index = skipped + item;
    Value value = loadValue<Value>(signal, index);
    nonFinite += index >= intake.firstCounted * signal.channels && !isFinite(value);
    if constexpr (kIsComplex<Value>) {
      if (signal.mixer.active()) {
        value = value * phasorAt<RealOf<Value>>(signal.mixer, index / signal.channels);
      }
    }
    static_cast<Value*>(intake.target)[item] = value;
  });
  addToTally(signal.tally->nonFinite, nonFinite);
}

template <class Value, class Tap>
__global__ void sumDirectly(const DirectSum sum) {
  const int channels = sum.signal.channels;
  forEachItem(sum.outputs * channels, [&](std::int64_t item) {
    const std::int64_t position = sum.position + item / channels * sum.down;
    const std::int64_t newest = position / sum.up;
    const int phase = static_cast<int>(position % sum.up);
    const std::int64_t set = sum.tapsForEachChannel ? item % channels : 0;
    const auto* taps = static_cast<const Tap*>(sum.taps) + set * sum.tapCount + phase;
    const Value* samples = sum.signal.as<Value>() + newest * channels + item % channels;
    const auto end = static_cast<int>(
        std::min<std::int64_t>(tapsInPhase(sum.tapCount, sum.up, phase), newest + 1));
    int age = static_cast<int>(std::max<std::int64_t>(newest + 1 - sum.signal.frames, 0));
    Value total{};
    while (age < end) {
      Value partial{};
#pragma unroll 4
      for (const int stop = std::min(age + kLongestFloatSum, end); age < stop; ++age) {
        partial = partial + taps[age * sum.up] * samples[-std::int64_t{age} * channels];
      }
      total = total + partial;
    }
    static_cast<Value*>(sum.output)[item] = total;
  });
}

}  // namespace

cudaError_t launchIntake(const Stream& stream, const Intake& intake) {
  const std::int64_t items = (intake.signal.frames - intake.first) * intake.signal.channels;
  return visitValue(intake.type, [&]<class Value>(Value) {
    return launch(takeIn<Value>, gridForItems(items, stream), stream, intake);
  });
}

cudaError_t launchDirectSum(const Stream& stream, const DirectSum& sum) {
  const Grid grid = gridForItems(sum.outputs * sum.signal.channels, stream);
  return visitValue(sum.type, [&]<class Value>(Value) {
    return launch(sum.complexTaps ? sumDirectly<Value, Value> : sumDirectly<Value, RealOf<Value>>,
                  grid, stream, sum);
  });
}

}  // namespace cudadsp::kernels::fir
