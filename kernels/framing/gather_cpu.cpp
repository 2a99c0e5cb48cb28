// At -O2, GCC makes vectors only of loops whose length it knows.
#pragma GCC optimize("vect-cost-model=dynamic")

#include "kernels/framing/gather.h"

#include <algorithm>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/framing/gather_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/samples/lanes_cpu.h"

HWY_BEFORE_NAMESPACE();
namespace cudadsp::kernels::framing::HWY_NAMESPACE {
namespace {

using samples::HWY_NAMESPACE::kLanes;

template <class Real, class Stored>
void convertRun(const Stored* HWY_RESTRICT source, std::ptrdiff_t stride, int parts,
                std::int64_t samples, Real* HWY_RESTRICT target) {
  // Only the commonest types are worth the time that vectors take to compile.
  if constexpr (std::is_same_v<Stored, Real> || (sizeof(Stored) <= 2 && sizeof(Real) == 4)) {
    if (stride == parts) {
      for (std::int64_t i = 0; i < samples * parts; ++i) target[i] = toReal<Real>(source[i]);
      return;
    }
    if (stride == 2 && parts == 1) {
      for (std::int64_t i = 0; i < samples; ++i) target[i] = toReal<Real>(source[2 * i]);
      return;
    }
  }
  for (int part = 0; part < parts; ++part) {
    for (std::int64_t i = 0; i < samples; ++i) {
      target[i * parts + part] = toReal<Real>(source[i * stride + part]);
    }
  }
}

// Frames that lie in one piece of memory, in either order, or that are all zeros.
struct Run {
  std::int64_t frames;
  int direction;
};

Run runFrom(const SignalView& signal, std::int64_t position) {
  const std::int64_t source = signal.sourceOf(position);
  const bool carried = source < signal.freshStart;
  if (source == position) return {(carried ? signal.freshStart : signal.end) - position, 1};
  const std::int64_t padding = position < 0 ? -position : INT64_MAX;
  if (source == SignalView::kPadding) return {padding, 0};
  if (signal.sourceOf(position + 1) != source - 1) return {1, 1};
  return {std::min(padding, source + 1 - (carried ? 0 : signal.freshStart)), -1};
}

// The rows of successive channels. More than one must be real, and stored as Real.
template <class Real>
void readRows(const SignalView& signal, std::int64_t start, std::ptrdiff_t size, int channel,
              int channels, Real* rows) {
  const int parts = signal.parts();
  for (std::int64_t position = start; position < start + size;) {
    const Run run = runFrom(signal, position);
    const std::int64_t frames = std::min(run.frames, start + size - position);
    const std::int64_t index = signal.locate(position, channel * parts);
    const std::ptrdiff_t stride = std::ptrdiff_t{signal.lanes()} * run.direction;
    const Real* reals =
        index < 0 ? static_cast<const Real*>(signal.carriedEnd) : signal.freshAs<Real>();
    Real* target = rows + (position - start) * parts;
    if (index == SignalView::kPadding) {
      for (int row = 0; row < channels; ++row) std::fill_n(target + row * size, frames * parts, 0);
    } else if (channels > 1) {
      samples::HWY_NAMESPACE::transpose(reals + index, stride, target, size, frames, channels);
    } else if (index < 0) {
      convertRun(reals + index, stride, parts, frames, target);
    } else {
      visitStored(signal.fresh.type, [&]<class Stored>(Stored) {
        convertRun(signal.freshAs<Stored>() + index, stride, parts, frames, target);
      });
    }
    position += frames;
  }
}

template <class Real>
std::uint64_t countRow(const Slices& slices, std::int64_t start, const Real* row) {
  const std::ptrdiff_t parts = slices.signal.parts();
  unsigned suspects = 0;
  const std::ptrdiff_t numbers = slices.hop * parts;
  for (std::ptrdiff_t i = 0; i < numbers; ++i) suspects += row[i] * 0 != 0;
  if (suspects == 0) return 0;
  std::uint64_t count = 0;
  for (int i = 0; i < slices.hop; ++i) {
    const bool finite = std::isfinite(row[i * parts]) && std::isfinite(row[(i + 1) * parts - 1]);
    if (!finite && slices.counts(start, i)) ++count;
  }
  return count;
}

// The two rows are equal or apart.
template <int Parts, class Real>
void applyWindow(const Real* window, std::ptrdiff_t size, const Real* row, Real* target) {
#pragma GCC ivdep
  for (std::ptrdiff_t i = 0; i < size; ++i) {
    for (int part = 0; part < Parts; ++part)
      target[i * Parts + part] = row[i * Parts + part] * window[i];
  }
}

template <class Real>
std::uint64_t gatherAs(const Gather& gather) {
  const Slices& slices = gather.slices;
  const SignalView& signal = slices.signal;
  const auto* window = static_cast<const Real*>(gather.window);
  auto* target = static_cast<Real*>(gather.target);
  const bool transposes = isFloat(signal.fresh.type) && !signal.fresh.complex;
  const std::int64_t end = gather.firstRow + gather.rows;
  std::uint64_t nonFinite = 0;
  for (std::int64_t row = gather.firstRow; row < end;) {
    const std::int64_t start = slices.startOf(row / signal.channels);
    const auto channel = static_cast<int>(row % signal.channels);
    const bool many = std::min<std::int64_t>(signal.channels - channel, end - row) >= kLanes<Real>;
    const int channels = transposes && many ? kLanes<Real> : 1;
    const bool inPlace = window != nullptr && signal.lanes() == signal.parts() &&
                         isFloat(signal.fresh.type) && start >= signal.freshStart &&
                         start + slices.size <= signal.end;
    if (!inPlace) readRows(signal, start, slices.size, channel, channels, target);
    for (int i = 0; i < channels; ++i, ++row) {
      const Real* source = inPlace ? signal.freshAs<Real>() + signal.locate(start, 0) : target;
      if (slices.tally != nullptr) nonFinite += countRow(slices, start, source);
      if (window != nullptr) {
        (signal.fresh.complex ? applyWindow<2, Real> : applyWindow<1, Real>)(window, slices.size,
                                                                             source, target);
      }
      target += std::int64_t{slices.size} * signal.parts();
    }
  }
  return nonFinite;
}

std::uint64_t gatherRows(const Gather& gather) {
  const bool wide = gather.slices.signal.precision() == Precision::Double;
  return (wide ? gatherAs<double> : gatherAs<float>)(gather);
}

}  // namespace
}  // namespace cudadsp::kernels::framing::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudadsp::kernels::framing {

HWY_EXPORT(gatherRows);

std::uint64_t runOnCpu(const Gather& gather) { return HWY_DYNAMIC_DISPATCH(gatherRows)(gather); }

}  // namespace cudadsp::kernels::framing
#endif
