#include "gpucore/operators/stft/step_passes.h"

#include <algorithm>

#include "gpucore/operators/samples/samples.h"
#include "gpucore/runtime/for_each.h"
#include "kernels/framing/gather.h"
#include "kernels/stft/step_passes.h"

namespace cudadsp {
namespace {

using namespace kernels::stft;

unsigned sharesFor(const Queue& queue, int samples) {
  constexpr int kSamplesForAThread = 32;
  constexpr int kMostShares = 4096;
  if (queue.device().backend() == Backend::Cpu) return 1;
  return std::clamp(samples / kSamplesForAThread, 1, kMostShares);
}

}  // namespace

StepPasses::StepPasses(Queue& queue, const SliceTransformSpec& spec)
    : queue_(queue),
      precision_(spec.precision),
      size_(spec.size()),
      bands_(static_cast<int>(spec.bands.size())),
      coefficients_(spec.coefficients()),
      shares_(sharesFor(queue, spec.steps.spanSize)),
      steps_(spec.steps),
      readout_(spec.readout),
      basis_(spec.cepstrum.empty() ? DeviceMemory(queue)
                                   : uploadAs(queue, spec.cepstrum, spec.precision)) {}

void StepPasses::window(const Gather& gather, Scratch& scratch) const {
  visitReal(precision_, [&]<class Real>(Real) { windowAs<Real>(gather, scratch); });
}

template <class Real>
void StepPasses::windowAs(const Gather& gather, Scratch& scratch) const {
  const Slices& slices = gather.slices;
  const auto rows = static_cast<unsigned>(gather.rows);
  scratch.gathered.reserve(gather.rows * slices.size * slices.signal.parts() * sizeof(Real));
  scratch.sums.reserve(gather.rows * shares_ * sizeof(RowSums));
  runPass(queue_, Gather{slices, gather.firstRow, gather.rows, nullptr, scratch.gathered.data()});

  const GatheredRows<Real> gathered{slices,
                                    gather.firstRow,
                                    slices.rowsStartingBefore(0),
                                    slices.rowsStartingBefore(slices.signal.end - slices.size + 1),
                                    scratch.gathered.as<Real>(),
                                    steps_.as<Real>(),
                                    scratch.sums.as<RowSums>(),
                                    shares_};
  const WindowRows<Real> windowing{gathered, static_cast<const Real*>(gather.window),
                                   static_cast<Real*>(gather.target)};
  if (queue_.device().backend() == Backend::Cpu) return windowRowsOnCpu(windowing, rows, size_);
  if (steps_.detrend || steps_.energy) {
    forEachInRows(queue_, rows, shares_, SumShares<Real>{gathered});
    forEach(queue_, rows, CompleteSums{gathered.sums, shares_, steps_});
  }
  forEachInRows(queue_, rows, static_cast<unsigned>(size_), windowing);
}

void StepPasses::takeCepstra(const void* levels, std::int64_t rows, const Scratch& scratch,
                             void* output) const {
  visitReal(precision_, [&]<class Real>(Real) {
    forEachInRows(
        queue_, static_cast<unsigned>(rows), static_cast<unsigned>(coefficients_),
        TakeCepstra<Real>{static_cast<const Real*>(levels), bands_, basis_.as<Real>(),
                          coefficients_, steps_.as<Real>(), readout_.as<Real>(),
                          scratch.sums.as<RowSums>(), shares_, static_cast<Real*>(output)});
  });
}

}  // namespace cudadsp
