#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "kernels/channels/reference.h"

namespace cudadsp::kernels::channels {
namespace {

template <class Real>
Real medianOf(std::span<Real> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  if (values.size() % 2 == 1) return *middle;
  return midpoint(*std::max_element(values.begin(), middle), *middle);
}

template <class Real>
Real meanOf(std::span<Real> values) {
  return static_cast<Real>(
      std::reduce(values.begin(), values.end(), 0.0, [](double a, double b) { return a + b; }) /
      static_cast<double>(values.size()));
}

template <class Real>
void subtract(const Reference& job, std::span<const int> members, Real* frame, Real* scratch) {
  std::size_t count = 0;
  for (const int channel : members) {
    scratch[count] = frame[channel];
    count += std::isfinite(frame[channel]) ? 1 : 0;
  }
  if (count == 0) return;
  const std::span finite(scratch, count);
  const Real level = job.median ? medianOf(finite) : meanOf(finite);
  for (const int channel : members) frame[channel] -= level;
}

template <class Real>
Tally run(const Reference& job, int firstFrame, int endFrame) {
  Tally counts;
  const std::size_t channels = job.channels;
  std::vector<Real> values(channels);
  std::vector<Real> scratch(job.largestGroup);
  for (int frame = firstFrame; frame < endFrame; ++frame) {
    visitStored(job.frames.inputType, [&]<class Stored>(Stored) {
      const Stored* from = static_cast<const Stored*>(job.frames.input) + frame * channels;
      for (std::size_t i = 0; i < channels; ++i) {
        values[i] = toReal<Real>(from[i]);
        counts.nonFinite += std::isfinite(values[i]) ? 0 : 1;
      }
    });
    for (int group = 0; group < job.groups; ++group) {
      subtract(job, {job.members + job.starts[group], job.members + job.starts[group + 1]},
               values.data(), scratch.data());
    }
    visitStored(job.frames.outputType, [&]<class Stored>(Stored) {
      Stored* to = static_cast<Stored*>(job.frames.output) + frame * channels;
      for (std::size_t i = 0; i < channels; ++i) to[i] = toStored<Stored>(values[i], counts);
    });
  }
  return counts;
}

}  // namespace

Tally runOnCpu(const Reference& reference, int firstFrame, int endFrame) {
  return visitReal(reference.precision(),
                   [&]<class Real>(Real) { return run<Real>(reference, firstFrame, endFrame); });
}

}  // namespace cudadsp::kernels::channels
