// The kernels that take any settings.
#include "kernels/fir/launches.h"
#include "kernels/fir/single_output.cuh"

namespace cudadsp::kernels::fir {
namespace {

template <class Value>
__global__ void takeIn(const Intake intake) {
  const Signal& signal = intake.signal;
  const SampleView& view = signal.samples;
  const int lanes = view.lanesPerChannel();
  const bool dense = signal.isDense();
  const std::int64_t skipped = intake.first * signal.channels;
  unsigned nonFinite = 0;
  forEachItem(signal.frames * signal.channels - skipped, [&](std::int64_t item) {
    const std::int64_t index = skipped + item;
    Value value = dense ? loadValue<Value>(signal, index)
                        : loadValueAt<Value>(view, view.indexOf(index / signal.channels,
                                                                index % signal.channels * lanes));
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

// A team of up to a warp shares each output's products.
template <class Real>
__global__ void sumInTeams(const DirectSum sum, const int team) {
  const std::int64_t item = (std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x) / team;
  const std::int64_t output = item / sum.signal.channels;
  const auto channel = static_cast<int>(item - output * sum.signal.channels);
  const int member = threadIdx.x % team;
  Complex<Real> total{};
  if (output < sum.outputs) total = sumProducts<Real>(sum, output, channel, member, team);
  for (int apart = team / 2; apart > 0; apart /= 2) {
    total.re += __shfl_xor_sync(~0U, total.re, apart);
    total.im += __shfl_xor_sync(~0U, total.im, apart);
  }
  if (output < sum.outputs && member == 0) finishOutput(sum, output, channel, total);
}

}  // namespace

cudaError_t launchIntake(const Stream& stream, const Intake& intake) {
  const std::int64_t items = (intake.signal.frames - intake.first) * intake.signal.channels;
  return visitValue(intake.type, [&]<class Value>(Value) {
    return launch(takeIn<Value>, gridForItems(items, stream), stream, intake);
  });
}

cudaError_t launchSingleOutputs(const Stream& stream, const DirectSum& sum) {
  constexpr int kThreads = 128;
  constexpr int kThreadsPerMultiprocessor = 512;
  const std::int64_t items = sum.outputs * sum.signal.channels;
  int team = 1;
  while (team < std::min(32, sum.longestPhase() / 2) &&
         items * team < stream.multiprocessors * kThreadsPerMultiprocessor) {
    team *= 2;
  }
  const Grid grid{static_cast<unsigned>(divideUp(items * team, kThreads)), kThreads};
  return visitReal(sum.type.precision, [&]<class Real>(Real) {
    return launch(sumInTeams<Real>, grid, stream, sum, team);
  });
}

}  // namespace cudadsp::kernels::fir
