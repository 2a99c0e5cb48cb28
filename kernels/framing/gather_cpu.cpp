// At -O2, GCC makes vectors only of loops whose length it knows.
#pragma GCC optimize("vect-cost-model=dynamic")

#include "kernels/framing/gather.h"

#include <algorithm>

namespace cudadsp::kernels::framing {
namespace {

template <class Real, class Stored>
void convertRun(const Stored* source, int stride, int parts, std::int64_t samples, Real* target) {
  if (stride == parts) {
    std::transform(source, source + samples * parts, target,
                   [](Stored stored) { return toReal<Real>(stored); });
    return;
  }
  for (int part = 0; part < parts; ++part) {
    for (std::int64_t i = 0; i < samples; ++i) {
      target[i * parts + part] = toReal<Real>(source[i * stride + part]);
    }
  }
}

// Reads a row in runs that lie in one piece of memory. Padding goes sample by sample.
template <class Real>
void readRow(const SignalView& signal, std::int64_t start, int size, int channel, Real* row) {
  const int parts = signal.parts();
  for (std::int64_t position = start; position < start + size;) {
    const std::int64_t index = signal.locate(position, channel * parts);
    const bool inside = position >= 0 && position < signal.end;
    const std::int64_t pieceEnd = index < 0 ? signal.freshStart : signal.end;
    const std::int64_t samples = inside ? std::min(pieceEnd, start + size) - position : 1;
    Real* target = row + (position - start) * parts;
    const auto convert = [&](const auto* source) {
      convertRun(source + index, signal.lanes(), parts, samples, target);
    };
    if (index == SignalView::kPadding) {
      std::fill_n(target, parts, 0);
    } else if (index < 0) {
      convert(static_cast<const Real*>(signal.carriedEnd));
    } else {
      visitStored(signal.fresh.type,
                  [&]<class Stored>(Stored) { convert(signal.freshAs<Stored>()); });
    }
    position += samples;
  }
}

template <class Real>
std::uint64_t countRow(const Slices& slices, std::int64_t start, const Real* row) {
  const std::ptrdiff_t parts = slices.signal.parts();
  unsigned suspects = 0;
  for (std::ptrdiff_t i = 0; i < slices.hop * parts; ++i) suspects += row[i] * 0 != 0;
  if (suspects == 0) return 0;
  std::uint64_t count = 0;
  for (int i = 0; i < slices.hop; ++i) {
    const bool finite = std::isfinite(row[i * parts]) && std::isfinite(row[(i + 1) * parts - 1]);
    if (!finite && slices.counts(start, i)) ++count;
  }
  return count;
}

template <int Parts, class Real>
void applyWindow(const Real* window, std::ptrdiff_t size, Real* row) {
  for (std::ptrdiff_t i = 0; i < size; ++i) {
    for (int part = 0; part < Parts; ++part) row[i * Parts + part] *= window[i];
  }
}

template <class Real>
std::uint64_t gatherAs(const Gather& gather) {
  const Slices& slices = gather.slices;
  const SignalView& signal = slices.signal;
  const auto* window = static_cast<const Real*>(gather.window);
  auto* target = static_cast<Real*>(gather.target);
  std::uint64_t nonFinite = 0;
  for (std::int64_t row = gather.firstRow; row < gather.firstRow + gather.rows; ++row) {
    const std::int64_t start = slices.startOf(row / signal.channels);
    readRow(signal, start, slices.size, static_cast<int>(row % signal.channels), target);
    if (slices.tally != nullptr) nonFinite += countRow(slices, start, target);
    if (window != nullptr && !signal.fresh.complex) applyWindow<1>(window, slices.size, target);
    if (window != nullptr && signal.fresh.complex) applyWindow<2>(window, slices.size, target);
    target += std::int64_t{slices.size} * signal.parts();
  }
  return nonFinite;
}

}  // namespace

std::uint64_t runOnCpu(const Gather& gather) {
  return visitReal(gather.slices.signal.precision(),
                   [&]<class Real>(Real) { return gatherAs<Real>(gather); });
}

}  // namespace cudadsp::kernels::framing
