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

// Frames `first + i * step` of one channel, for i below `count`. A complex value may also stand for
// two neighbouring real channels.
template <class Value, int Size>
struct Batch {
  static constexpr int kNumbers = kIsComplex<Value> ? 2 : 1;
  using Mask = std::conditional_t<(Size < 32), unsigned, std::uint64_t>;
  static constexpr Mask kAll = (Mask{1} << Size) - 1;

  std::int64_t first;
  int step;
  int count;
  int channel;
  std::int64_t start;  // the first's index among the stored numbers
  int stride;          // in stored values

  static CUDADSP_DEVICE Batch of(const Signal& signal, std::int64_t first, int step, int channel) {
    const SampleView& view = signal.samples;
    return {first,
            step,
            Size,
            channel,
            first * view.frameStride + channel * view.channelStride,
            step * (static_cast<int>(view.frameStride) / kNumbers)};
  }

  [[nodiscard]] CUDADSP_DEVICE std::int64_t last() const { return first + (count - 1) * step; }

  // A bit for each of the frames that lie before `frame`.
  [[nodiscard]] CUDADSP_DEVICE Mask maskBefore(std::int64_t frame) const {
    if (frame <= first) return 0;
    if (frame > last()) return (Mask{1} << count) - 1;
    return (Mask{2} << static_cast<unsigned>(frame - first - 1) / step) - 1;
  }
  [[nodiscard]] CUDADSP_DEVICE Mask maskWithin(std::int64_t begin, std::int64_t end) const {
    if (first >= begin && last() < end) return (Mask{1} << count) - 1;
    return maskBefore(end) & ~maskBefore(begin);
  }
};

template <class Real, class Stored>
CUDADSP_DEVICE auto toValue(Stored sample) {
  if constexpr (kIsComplex<Stored>) {
    return Complex<Real>{toValue<Real>(sample.re), toValue<Real>(sample.im)};
  } else {
    return toReal<Real>(sample);
  }
}

// A sample as it waits to be converted. Three bytes would each take a register.
template <class Sample>
CUDADSP_DEVICE Sample held(Sample sample) {
  return sample;
}
CUDADSP_DEVICE float held(Int24 sample) { return toReal<float>(sample); }

// Calls `visit` with a number of a type that isReadInBatches.
template <class Value, class Visit>
CUDADSP_DEVICE void visitBatched(SampleType type, Visit visit) {
  if constexpr (std::is_same_v<RealOf<Value>, float>) {
    if (type == SampleType::F32) return visit(float{});
    if constexpr (kIsComplex<Value>) {
      if (type == SampleType::S8) return visit(std::int8_t{});
      if (type == SampleType::RtlU8) return visit(RtlByte{});
    } else {
      if (type == SampleType::S24) return visit(Int24{});
    }
    type == SampleType::S16 ? visit(std::int16_t{}) : visit(std::int32_t{});
  } else {
    visit(double{});
  }
}

template <class Stored, class Value, int Size, int Count, class Mask>
CUDADSP_DEVICE void loadStored(const Signal& signal, const Batch<Value, Size> (&batches)[Count],
                               const Mask (&masks)[Count], Value (&values)[Count][Size]) {
  using Sample = std::conditional_t<kIsComplex<Value>, Complex<Stored>, Stored>;
  decltype(held(Sample{})) samples[Count][Size] = {};
  const auto load = [&]<bool Masked> {
    unroll<Count>([&]<int B> {
      const auto* source = reinterpret_cast<const Sample*>(signal.as<Stored>() + batches[B].start);
#pragma unroll
      for (int i = 0; i < Size; ++i) {
        if (!Masked || (masks[B] >> i & 1) != 0) {
          samples[B][i] = held(source[std::int64_t{i} * batches[B].stride]);
        }
      }
    });
  };
  Mask common = masks[0];
  unroll<Count>([&]<int B> { common &= masks[B]; });
  common == Batch<Value, Size>::kAll ? load.template operator()<false>()
                                     : load.template operator()<true>();
  unroll<Count>([&]<int B> {
#pragma unroll
    for (int i = 0; i < Size; ++i) values[B][i] = toValue<RealOf<Value>>(samples[B][i]);
  });
  if (kZeroLevel<Stored> == 0 || common == Batch<Value, Size>::kAll) return;
  unroll<Count>([&]<int B> {
#pragma unroll
    for (int i = 0; i < Size; ++i) values[B][i] = (masks[B] >> i & 1) != 0 ? values[B][i] : Value{};
  });
}

// Of a type that isReadInBatches. Frames outside the signal are zero.
template <class Value, int Size, int Count>
CUDADSP_DEVICE void loadFrames(const Signal& signal, const Batch<Value, Size> (&batches)[Count],
                               Value (&values)[Count][Size]) {
  typename Batch<Value, Size>::Mask masks[Count];
  unroll<Count>([&]<int B> { masks[B] = batches[B].maskWithin(0, signal.frames); });
  visitBatched<Value>(signal.samples.type, [&]<class Stored>(Stored) {
    loadStored<Stored>(signal, batches, masks, values);
  });
}

// Fills in the frames before 0.
template <class Value, int Size>
CUDADSP_DEVICE void loadEarlierFrames(const Signal& signal, const Batch<Value, Size>& batch,
                                      Value (&values)[Size]) {
  if (batch.first >= 0) return;
  const auto earlier = batch.maskBefore(0);
  const auto held = earlier & ~batch.maskBefore(-signal.earlierFrames);
  const int lanes = signal.samples.lanesPerChannel();
  const auto* source =
      reinterpret_cast<const Value*>(static_cast<const RealOf<Value>*>(signal.earlierEnd) +
                                     (batch.first * signal.channels + batch.channel) * lanes);
  const int stride = batch.step * (signal.channels * lanes / batch.kNumbers);
#pragma unroll
  for (int i = 0; i < Size; ++i) {
    if ((earlier >> i & 1) != 0) values[i] = {};
    if ((held >> i & 1) != 0) values[i] = source[std::int64_t{i} * stride];
  }
}

// How far a mixer turns from a batch's first frame to each of the others.
template <class Value, int Size>
struct Turns {
  Complex<RealOf<Value>> to[kIsComplex<Value> ? Size : 1] = {};

  Turns(const Mixer& mixer, int step) {
    if (!kIsComplex<Value> || !mixer.active()) return;
    std::int64_t frame = 0;
    for (auto& turn : to) {
      const auto exact = phasorOnHost(Mixer{0, mixer.step}.angleAt<double>(frame));
      turn = {static_cast<RealOf<Value>>(exact.re), static_cast<RealOf<Value>>(exact.im)};
      frame += step;
    }
  }
};

template <class Value, int Size>
CUDADSP_DEVICE void tune(const Mixer& mixer, std::int64_t first, const Turns<Value, Size>& turns,
                         Value (&values)[Size]) {
  const Value phasor = phasorAt<RealOf<Value>>(mixer, first);
#pragma unroll
  for (int i = 0; i < Size; ++i) values[i] = values[i] * turns.to[i] * phasor;
}

// Any frames of the signal, converted and tuned.
template <class Value, int Size, int Count>
CUDADSP_DEVICE void loadTuned(const Signal& signal, const Turns<Value, Size>& turns,
                              const Batch<Value, Size> (&batches)[Count],
                              Value (&values)[Count][Size]) {
  loadFrames(signal, batches, values);
  if constexpr (kIsComplex<Value>) {
    if (signal.mixer.active()) {
      unroll<Count>([&]<int B> { tune(signal.mixer, batches[B].first, turns, values[B]); });
    }
  }
  unroll<Count>([&]<int B> { loadEarlierFrames(signal, batches[B], values[B]); });
}

// Counts those of a channel's frames `first + i * step`, for i below `count`, that are not finite.
// Such a sample makes the next output non-finite, so kernels look only once they see that.
template <class Real>
CUDADSP_DEVICE void countNonFiniteFrames(const Signal& signal, std::int64_t first, int step,
                                         int count, int channel) {
  const SampleView& view = signal.samples;
  if (signal.tally == nullptr || !isFloat(view.type)) return;
  unsigned found = 0;
#pragma unroll 1
  for (std::int64_t frame = first; count > 0; --count, frame += step) {
    if (frame < 0) continue;
    const Real* sample =
        signal.as<Real>() + frame * view.frameStride + channel * view.channelStride;
    found += !std::isfinite(sample[0]) || !std::isfinite(sample[view.complex ? 1 : 0]);
  }
  addToTally(signal.tally->nonFinite, found);
}

}  // namespace cudadsp::kernels::fir
