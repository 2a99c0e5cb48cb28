// At -O2, GCC makes vectors only of loops whose length it knows.
#pragma GCC optimize("vect-cost-model=dynamic")

#include "gpucore/operators/framing/framer.h"

#include <algorithm>

#include "gpucore/operators/samples/samples.h"
#include "gpucore/runtime/tally.h"

namespace cudadsp::cpu {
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
  const int parts = signal.parts;
  for (std::int64_t position = start; position < start + size;) {
    const std::int64_t index = signal.locate(position, channel * parts);
    const bool inside = position >= 0 && position < signal.end;
    const std::int64_t pieceEnd = index < 0 ? signal.freshStart : signal.end;
    const std::int64_t samples = inside ? std::min(pieceEnd, start + size) - position : 1;
    Real* target = row + (position - start) * parts;
    const auto convert = [&](const auto* source) {
      convertRun(source + index, signal.numbersPerSample(), parts, samples, target);
    };
    if (index == SignalView::kPadding) {
      std::fill_n(target, parts, 0);
    } else if (index < 0) {
      convert(static_cast<const Real*>(signal.carriedEnd));
    } else {
      visitStored(signal.type,
                  [&]<class Stored>(Stored) { convert(static_cast<const Stored*>(signal.fresh)); });
    }
    position += samples;
  }
}

template <class Real>
void countRow(const Frames& frames, std::int64_t start, const Real* row) {
  const std::ptrdiff_t parts = frames.signal.parts;
  unsigned suspects = 0;
  for (std::ptrdiff_t i = 0; i < frames.hop * parts; ++i) suspects += row[i] * 0 != 0;
  if (suspects == 0) return;
  unsigned long long count = 0;
  for (int i = 0; i < frames.hop; ++i) {
    const bool finite = std::isfinite(row[i * parts]) && std::isfinite(row[(i + 1) * parts - 1]);
    if (!finite && frames.counts(start, i)) ++count;
  }
  addToTally(frames.tally->nonFinite, count);
}

template <int Parts, class Real>
void applyWindow(const Real* window, std::ptrdiff_t size, Real* row) {
  for (std::ptrdiff_t i = 0; i < size; ++i) {
    for (int part = 0; part < Parts; ++part) row[i * Parts + part] *= window[i];
  }
}

template <class Real>
void gatherAs(const Gather& gather) {
  const Frames& frames = gather.frames;
  const SignalView& signal = frames.signal;
  const auto* window = static_cast<const Real*>(gather.window);
  auto* target = static_cast<Real*>(gather.target);
  for (std::int64_t row = gather.firstRow; row < gather.firstRow + gather.rows; ++row) {
    const std::int64_t start = frames.startOf(row / signal.channels);
    readRow(signal, start, frames.size, static_cast<int>(row % signal.channels), target);
    if (frames.tally != nullptr) countRow(frames, start, target);
    if (window != nullptr && signal.parts == 1) applyWindow<1>(window, frames.size, target);
    if (window != nullptr && signal.parts == 2) applyWindow<2>(window, frames.size, target);
    target += std::int64_t{frames.size} * signal.parts;
  }
}

}  // namespace

void gatherRows(Queue& /*queue*/, const Gather& gather) {
  visitFloat(gather.frames.signal.type, [&]<class Real>(Real) { gatherAs<Real>(gather); });
}

void carrySamples(Queue& queue, const Carry& carry) {
  const SignalView& signal = carry.signal;
  const SampleType type = floatTypeFor(signal.type);
  const std::int64_t numbers = signal.numbersPerSample();
  const std::int64_t old = std::max<std::int64_t>(signal.freshStart - carry.start, 0);
  const std::int64_t oldBytes = old * numbers * sampleBytes(type);
  auto* target = static_cast<std::byte*>(carry.target);
  std::copy_n(static_cast<const std::byte*>(signal.carriedEnd) - oldBytes, oldBytes, target);

  const std::int64_t skipped = carry.start + old - signal.freshStart;
  const std::int64_t samples = signal.end - carry.start - old;
  const std::byte* fresh =
      static_cast<const std::byte*>(signal.fresh) + skipped * numbers * sampleBytes(signal.type);
  convertSamples(queue, {fresh, signal.type, target + oldBytes, type, samples * numbers});
  if (carry.tally == nullptr) return;
  countNonFinite(queue, {fresh, signal.type, signal.parts == 2, samples * signal.channels});
}

}  // namespace cudadsp::cpu
