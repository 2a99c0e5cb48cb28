// Reads a signal in batches of equally spaced frames, with all reads under way before any is used.
#pragma once

#include "kernels/common/launch.cuh"
#include "kernels/fir/signal.h"

namespace cudadsp::kernels::fir {

template <class Real>
CUDADSP_DEVICE Complex<Real> phasorAt(const Mixer& mixer, std::int64_t frame) {
  Complex<Real> phasor;
  if constexpr (std::is_same_v<Real, float>) {
    sincospif(mixer.angleAt<float>(frame), &phasor.im, &phasor.re);
  } else {
    sincospi(mixer.angleAt<double>(frame), &phasor.im, &phasor.re);
  }
  return phasor;
}

// Frames `first + i * step` of one channel, for i below `count` (under 32).
struct Batch {
  std::int64_t first;
  int step;
  int count;
  int channel = 0;
  int channels = 1;

  [[nodiscard]] CUDADSP_DEVICE std::int64_t last() const { return first + (count - 1) * step; }

  // A bit for each of the frames that lie before `frame`.
  [[nodiscard]] CUDADSP_DEVICE unsigned maskBefore(std::int64_t frame) const {
    if (frame <= first) return 0;
    if (frame > last()) return (1U << count) - 1;
    return (2U << static_cast<unsigned>(frame - first - 1) / step) - 1;
  }
  [[nodiscard]] CUDADSP_DEVICE unsigned maskWithin(std::int64_t begin, std::int64_t end) const {
    if (first >= begin && last() < end) return (1U << count) - 1;
    return maskBefore(end) & ~maskBefore(begin);
  }
  [[nodiscard]] CUDADSP_DEVICE std::int64_t start() const { return first * channels + channel; }
  [[nodiscard]] CUDADSP_DEVICE int stride() const { return step * channels; }
};

template <class Real, class Stored>
CUDADSP_DEVICE auto toValue(Stored sample) {
  if constexpr (kIsComplex<Stored>) {
    return Complex<Real>{toReal<Real>(sample.re), toReal<Real>(sample.im)};
  } else {
    return toReal<Real>(sample);
  }
}

template <class Stored, class Value, int Size>
CUDADSP_DEVICE void loadStored(const Signal& signal, const Batch& batch, unsigned mask,
                               Value (&values)[Size]) {
  using Sample = std::conditional_t<kIsComplex<Value>, Complex<Stored>, Stored>;
  const Sample* source = signal.as<Sample>() + batch.start();
  Sample samples[Size] = {};
  if (mask == (1U << Size) - 1) {
    unroll<Size>([&]<int I> { samples[I] = source[std::int64_t{I} * batch.stride()]; });
  } else {
    unroll<Size>([&]<int I> {
      if ((mask & 1U << I) != 0) samples[I] = source[std::int64_t{I} * batch.stride()];
    });
  }
  unroll<Size>([&]<int I> { values[I] = toValue<RealOf<Value>>(samples[I]); });
}

// The frames from 0 on. Past the signal's end only floats read as zero; integers come only from a
// running stream, where no output depends on what follows.
template <class Value, int Size>
CUDADSP_DEVICE void loadFrames(const Signal& signal, const Batch& batch, Value (&values)[Size]) {
  const unsigned mask = batch.maskWithin(0, signal.frames);
  if constexpr (std::is_same_v<RealOf<Value>, float>) {
    if (signal.samples.type == SampleType::S16)
      return loadStored<std::int16_t>(signal, batch, mask, values);
    if (signal.samples.type == SampleType::S8)
      return loadStored<std::int8_t>(signal, batch, mask, values);
    if (signal.samples.type == SampleType::RtlU8)
      return loadStored<RtlByte>(signal, batch, mask, values);
  }
  loadStored<RealOf<Value>>(signal, batch, mask, values);
}

// Fills in the frames before 0.
template <class Value, int Size>
CUDADSP_DEVICE void loadEarlierFrames(const Signal& signal, const Batch& batch,
                                      Value (&values)[Size]) {
  if (batch.first >= 0) return;
  const unsigned earlier = batch.maskBefore(0);
  const unsigned held = earlier & ~batch.maskBefore(-signal.earlierFrames);
  const Value* source = static_cast<const Value*>(signal.earlierEnd) + batch.start();
  unroll<Size>([&]<int I> {
    if ((earlier & 1U << I) != 0) values[I] = {};
    if ((held & 1U << I) != 0) values[I] = source[std::int64_t{I} * batch.stride()];
  });
}

// A non-finite sample makes the next output non-finite, so kernels look only once they see that.
template <class Value>
CUDADSP_DEVICE void countNonFiniteFrames(const Signal& signal, const Batch& batch) {
  if (signal.tally == nullptr || !isFloat(signal.samples.type)) return;
  const Value* source = signal.as<Value>() + batch.start();
  unsigned count = 0;
#pragma unroll 1
  for (std::int64_t i = 0; i < batch.count; ++i) {
    if (batch.first + i * batch.step >= 0) count += !isFinite(source[i * batch.stride()]);
  }
  addToTally(signal.tally->nonFinite, count);
}

}  // namespace cudadsp::kernels::fir
