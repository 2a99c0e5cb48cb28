// Reading and writing segments in every case, on both backends: any stored type and layout, the
// signal's edges, tuning, resampling and non-finite samples.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernels/convolution/pass.h"

#ifdef __CUDA_ARCH__
#define CUDADSP_UNROLL_BY(count) _Pragma(CUDADSP_TEXT_OF(unroll count))
#define CUDADSP_TEXT_OF(words) #words
#else
#define CUDADSP_UNROLL_BY(count)
#endif

namespace cudadsp::kernels::convolution {

// Points of one item that lie equally far apart: a thread's share on a card, a stretch on the CPU.
struct Strand {
  std::int64_t segmentStart;  // a position
  int channel;
  int firstPoint;
  int stepBits;  // the step is a power of two
  int count;
  int imaginaryLead;  // positions from a point's real part to its imaginary part: N, or 0 for IQ

  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t first(int part) const {
    return segmentStart + firstPoint + part * imaginaryLead;
  }
  [[nodiscard]] CUDADSP_HOST_DEVICE std::int64_t at(int part, int index) const {
    return first(part) + (std::int64_t{index} << stepBits);
  }
  [[nodiscard]] CUDADSP_HOST_DEVICE int lane(int part) const {
    return imaginaryLead == 0 ? 2 * channel + part : channel;
  }
  // How many of a part's numbers lie before `position`.
  [[nodiscard]] CUDADSP_HOST_DEVICE int countBefore(int part, std::int64_t position) const {
    const std::int64_t steps = ((position - first(part) - 1) >> stepBits) + 1;
    return steps < 0 ? 0 : steps < count ? static_cast<int>(steps) : count;
  }
};

CUDADSP_HOST_DEVICE Strand strandOf(const Source& source, int points, unsigned item, int firstPoint,
                                    int stepBits, int count) {
  const auto channels = static_cast<unsigned>(source.signal.channels);
  return {source.start + std::int64_t{item / channels} * source.hop,
          static_cast<int>(item % channels),
          firstPoint,
          stepBits,
          count,
          source.signal.samples.complex ? 0 : points};
}

// Where a strand's points are held: in shared memory, or in the CPU's two arrays.
template <class Real>
struct Held {
  Real* numbers;
  int pitch;
  int imaginaryLead;

  [[nodiscard]] CUDADSP_HOST_DEVICE Real& at(int part, int index) const {
    return numbers[part * imaginaryLead + index * pitch];
  }
};

// Calls visit(index, multiple) for those indices from `begin` to `end` at which a part lies a
// multiple of `period` after `origin`. None of them lies before it.
template <class Visit>
CUDADSP_HOST_DEVICE void forEachMultiple(const Strand& strand, int part, int begin, int end,
                                         std::int64_t origin, int period, Visit visit) {
  if (begin >= end) return;
  if (period == 1) {
    const std::int64_t first = strand.first(part) - origin;
    CUDADSP_UNROLL_BY(2)
    for (int i = begin; i < end; ++i) visit(i, first + (std::int64_t{i} << strand.stepBits));
    return;
  }
  const int step = 1 << strand.stepBits;
  const int wholeStep = step / period;
  const int restStep = step % period;
  std::int64_t multiple = (strand.at(part, begin) - origin) / period;
  auto rest = static_cast<int>(strand.at(part, begin) - origin - multiple * period);
  CUDADSP_UNROLL_BY(1)
  for (int i = begin; i < end; ++i) {
    if (rest == 0) visit(i, multiple);
    rest += restStep;
    multiple += wholeStep + (rest >= period ? 1 : 0);
    if (rest >= period) rest -= period;
  }
}

template <class Real, class Stored>
CUDADSP_HOST_DEVICE void copyRun(const Stored* from, std::int64_t stride, int count, Real* to,
                                 int pitch) {
  // A card has all of a batch's reads under way before it stores the first.
  constexpr int kBatch = 16;
  int i = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 1
  for (; i + kBatch <= count; i += kBatch) {
    Real batch[kBatch];
    for (int j = 0; j < kBatch; ++j) batch[j] = toReal<Real>(from[(i + j) * stride]);
    for (int j = 0; j < kBatch; ++j) to[(i + j) * pitch] = batch[j];
  }
#else
  if (stride == 1 && pitch == 1) {
    for (; i + kBatch <= count; i += kBatch) {
      for (int j = 0; j < kBatch; ++j) to[i + j] = toReal<Real>(from[i + j]);
    }
  }
#endif
  CUDADSP_UNROLL_BY(1)
  for (; i < count; ++i) to[i * pitch] = toReal<Real>(from[i * stride]);
}

template <class Real>
CUDADSP_HOST_DEVICE void readPart(const Source& source, const Strand& strand, int part,
                                  const Held<Real>& held) {
  const fir::Signal& signal = source.signal;
  const SampleView& samples = signal.samples;
  const std::int64_t limit =
      std::min(strand.segmentStart + source.length, signal.frames * source.up);
  const int end = strand.countBefore(part, limit);
  const int begin = std::min(strand.countBefore(part, 0), end);
  if (begin > 0 || end < strand.count || source.up > 1) {
    CUDADSP_UNROLL_BY(4)
    for (int i = 0; i < strand.count; ++i) held.at(part, i) = 0;
  }
  if (source.up > 1) {
    const Real* values = signal.as<Real>() + samples.indexOf(0, strand.lane(part));
    forEachMultiple(strand, part, begin, end, 0, source.up, [&](int i, std::int64_t frame) {
      held.at(part, i) = values[frame * samples.frameStride];
    });
    return;
  }
  if (const int oldest = strand.countBefore(part, -signal.earlierFrames); oldest < begin) {
    const std::int64_t lanes = signal.channels * samples.lanesPerChannel();
    const auto* earlier = static_cast<const Real*>(signal.earlierEnd) + strand.lane(part);
    copyRun(earlier + strand.at(part, oldest) * lanes, lanes << strand.stepBits, begin - oldest,
            &held.at(part, oldest), held.pitch);
  }
  if (begin == end) return;
  const std::int64_t first = samples.indexOf(strand.at(part, begin), strand.lane(part));
  visitStored(samples.type, [&](auto stored) {
    copyRun(signal.as<decltype(stored)>() + first, samples.frameStride * (1 << strand.stepBits),
            end - begin, &held.at(part, begin), held.pitch);
  });
}

CUDADSP_HOST_DEVICE fir::Complex<double> phasorOf(const fir::Mixer& mixer, std::int64_t frame) {
#ifdef __CUDA_ARCH__
  fir::Complex<double> phasor;
  sincospi(mixer.angleAt<double>(frame), &phasor.im, &phasor.re);
  return phasor;
#else
  return fir::phasorOnHost(mixer.angleAt<double>(frame));
#endif
}

// A strand is short enough for a rotation in double to keep its phase.
template <class Real>
CUDADSP_HOST_DEVICE void tune(const fir::Mixer& mixer, const Strand& strand,
                              const Held<Real>& held) {
  const int begin = strand.countBefore(0, 0);
  const fir::Complex<double> rotation = phasorOf({0, mixer.step}, 1 << strand.stepBits);
  fir::Complex<double> phasor = phasorOf(mixer, strand.at(0, begin));
  CUDADSP_UNROLL_BY(2)
  for (int i = begin; i < strand.count; ++i, phasor = phasor * rotation) {
    const auto value =
        fir::Complex<Real>{held.at(0, i), held.at(1, i)} *
        fir::Complex<Real>{static_cast<Real>(phasor.re), static_cast<Real>(phasor.im)};
    held.at(0, i) = value.re;
    held.at(1, i) = value.im;
  }
}

template <class Real>
CUDADSP_HOST_DEVICE void readStrand(const Source& source, const Strand& strand,
                                    const Held<Real>& held) {
  CUDADSP_UNROLL_BY(1)
  for (int part = 0; part < 2; ++part) readPart(source, strand, part, held);
  if (source.signal.mixer.active()) tune(source.signal.mixer, strand, held);
}

template <class Real>
CUDADSP_HOST_DEVICE void markNonFinite(const Source& source, const Marks& marks,
                                       const Strand& strand, const Held<Real>& held) {
  CUDADSP_UNROLL_BY(1)
  for (int number = 0; number < 2 * strand.count; ++number) {
    Real& value = held.at(number % 2, number / 2);
    if (std::isfinite(value)) continue;
    value = 0;
    marks.mark(strand.at(number % 2, number / 2) / source.up, strand.channel,
               source.signal.channels);
  }
}

// The indices at which a part is neither in its segment's overlap nor outside the sink.
struct Wanted {
  int begin;
  int end;
};

CUDADSP_HOST_DEVICE Wanted wantedOf(const Source& source, const Sink& sink, const Strand& strand,
                                    int part) {
  const std::int64_t afterOverlap = strand.segmentStart + source.length - source.hop;
  return {strand.countBefore(part, std::max(afterOverlap, sink.first)),
          strand.countBefore(part, sink.last() + 1)};
}

// Returns the numbers that it clipped.
template <class Real>
CUDADSP_HOST_DEVICE unsigned writeStrand(const Source& source, const Sink& sink,
                                         const Strand& strand, const Held<Real> held) {
  const std::int64_t stride = sink.values.frameStride;
  unsigned count = 0;
  CUDADSP_UNROLL_BY(1)
  for (int part = 0; part < 2; ++part) {
    const Wanted wanted = wantedOf(source, sink, strand, part);
    visitStored(sink.values.type, [&](auto stored) {
      using Stored = decltype(stored);
      Stored* values =
          reinterpret_cast<Stored*>(sink.values.data) + sink.values.indexOf(0, strand.lane(part));
      forEachMultiple(strand, part, wanted.begin, wanted.end, sink.first, sink.down,
                      [&](int i, std::int64_t m) {
                        bool clipped = false;
                        values[m * stride] = fromReal<Stored>(held.at(part, i), clipped);
                        count += clipped ? 1 : 0;
                      });
    });
  }
  return count;
}

}  // namespace cudadsp::kernels::convolution
