#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "kernels/channels/reference.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/channels/reference_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef CUDADSP_REFERENCE_LANES
#define CUDADSP_REFERENCE_LANES
namespace cudadsp::kernels::channels {
constexpr int kMostLanes = 16;
}  // namespace cudadsp::kernels::channels
#endif

HWY_BEFORE_NAMESPACE();
namespace cudadsp::kernels::channels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Quickselect, with a partition that has no branch for the processor to guess. `values` is the
// first of three rows, `pitch` apart, each with room for a vector more than `count`.
template <class Real>
Real medianOf(Real* values, std::size_t count, std::size_t pitch) {
  const hn::CappedTag<Real, kMostLanes> tag;
  Real* below = values + pitch;
  Real* above = below + pitch;
  const bool isOdd = count % 2 == 1;
  std::size_t rank = count / 2;
  Real largestDropped = 0;
  // Pivots come from scattered places, so that no profile across the channels is slow.
  for (std::uint32_t place = 1U << 31;; place += 0x9e3779b9) {
    const Real pivot = values[place * count >> 32];
    std::size_t less = 0;
    std::size_t more = 0;
    for (std::size_t i = 0; i < count; i += hn::Lanes(tag)) {
      const auto some = hn::LoadU(tag, values + i);
      const auto used = hn::FirstN(tag, count - i);
      // CompressStore would be one instruction, which is very slow on Zen 4.
      const auto keep = [&](auto wanted, Real* target) HWY_ATTR {
        hn::StoreU(hn::Compress(some, wanted), tag, target);
        return hn::CountTrue(tag, wanted);
      };
      less += keep(hn::And(used, hn::Lt(some, hn::Set(tag, pivot))), below + less);
      more += keep(hn::And(used, hn::Gt(some, hn::Set(tag, pivot))), above + more);
    }
    if (rank < less) {
      std::swap(values, below);
      count = less;
    } else if (rank >= count - more) {
      std::swap(values, above);
      rank -= count - more;
      count = more;
      largestDropped = pivot;
    } else if (isOdd || rank > less) {
      return pivot;
    } else {
      return midpoint(less > 0 ? *std::max_element(below, below + less) : largestDropped, pivot);
    }
  }
}

float medianOfFloats(float* values, std::size_t count, std::size_t pitch) {
  return medianOf(values, count, pitch);
}

double medianOfDoubles(double* values, std::size_t count, std::size_t pitch) {
  return medianOf(values, count, pitch);
}

}  // namespace
}  // namespace cudadsp::kernels::channels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudadsp::kernels::channels {
namespace {

HWY_EXPORT(medianOfFloats);
HWY_EXPORT(medianOfDoubles);

std::size_t pitchFor(const Reference& job) { return job.largestGroup + kMostLanes; }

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
  Real level = 0;
  if (!job.median) {
    level = meanOf(std::span(scratch, count));
  } else if constexpr (std::is_same_v<Real, float>) {
    level = HWY_DYNAMIC_DISPATCH(medianOfFloats)(scratch, count, pitchFor(job));
  } else {
    level = HWY_DYNAMIC_DISPATCH(medianOfDoubles)(scratch, count, pitchFor(job));
  }
  for (const int channel : members) frame[channel] -= level;
}

template <class Real>
Tally run(const Reference& job, int firstFrame, int endFrame) {
  Tally counts;
  const std::size_t channels = job.channels;
  std::vector<Real> values(channels);
  std::vector<Real> scratch(3 * pitchFor(job));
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
#endif
