// One output of a DirectSum by its definition, whatever the settings. A real value has no `im`.
//
// The fast kernels pad their taps with zeros, which carry a non-finite sample further than the real
// taps reach. So they make each output that is not finite once more, with these functions.
#pragma once

#include <algorithm>

#include "kernels/fir/batch.cuh"
#include "kernels/fir/polyphase.h"

namespace cudadsp::kernels::fir {

// What a sum in `Real` can be stored as, besides `Real`.
template <class Real>
using Narrowed = std::conditional_t<std::is_same_v<Real, float>, std::int16_t, float>;

template <class Stored, class Value>
CUDADSP_DEVICE auto toStored(Value value, unsigned& clips) {
  if constexpr (kIsComplex<Value>) {
    return Complex<Stored>{toStored<Stored>(value.re, clips), toStored<Stored>(value.im, clips)};
  } else {
    bool clipped = false;
    const auto stored = fromReal<Stored>(value, clipped);
    clips += clipped ? 1 : 0;
    return stored;
  }
}

// Calls `visit` with a number of the output's stored type.
template <class Real, class Visit>
CUDADSP_DEVICE void visitOutput(const DirectSum& sum, Visit visit) {
  sum.output.type == sum.type.stored() ? visit(Real{}) : visit(Narrowed<Real>{});
}

template <class Stored>
CUDADSP_DEVICE Stored* outputAt(const DirectSum& sum, std::int64_t output, int channel) {
  return reinterpret_cast<Stored*>(sum.output.data) + output * sum.output.frameStride +
         channel * sum.output.channelStride;
}

// Of a frame from -earlierFrames on.
template <class Real>
CUDADSP_DEVICE Complex<Real> tunedSample(const Signal& signal, std::int64_t frame, int channel) {
  const SampleView& view = signal.samples;
  const bool earlier = frame < 0;
  const void* data = earlier ? signal.earlierEnd : view.data;
  const SampleType type = !earlier            ? view.type
                          : sizeof(Real) == 4 ? SampleType::F32
                                              : SampleType::F64;
  const std::int64_t index = earlier ? (frame * signal.channels + channel) * view.lanesPerChannel()
                                     : frame * view.frameStride + channel * view.channelStride;
  const Complex<Real> sample = visitStored(type, [&](auto stored) {
    const auto* numbers = static_cast<const decltype(stored)*>(data) + index;
    return Complex<Real>{toReal<Real>(numbers[0]), view.complex ? toReal<Real>(numbers[1]) : 0};
  });
  return !earlier && signal.mixer.active() ? sample * phasorAt<Real>(signal.mixer, frame) : sample;
}

// Of an output's products, newest first, every `step`-th from number `first` on. The taps lie as
// [tap][set], with a complex tap's parts side by side.
template <class Real>
CUDADSP_DEVICE Complex<Real> sumProducts(const DirectSum& sum, std::int64_t output, int channel,
                                         int first, int step) {
  const Signal& signal = sum.signal;
  const std::int64_t position = sum.position + output * sum.down;
  const std::int64_t newest = position / sum.up;
  const auto phase = static_cast<int>(position - newest * sum.up);
  const auto end = static_cast<int>(std::min<std::int64_t>(tapsInPhase(sum.tapCount, sum.up, phase),
                                                           newest + 1 + signal.earlierFrames));
  const int set = sum.tapSets > 1 ? channel : 0;
  auto age = static_cast<int>(std::max<std::int64_t>(newest + 1 - signal.frames, 0)) + first;
  Complex<double> total{};
  while (age < end) {
    Complex<Real> partial{};
#pragma unroll 1
    for (const int stop = std::min(age + kLongestFloatSum * step, end); age < stop; age += step) {
      const int tap = (phase + age * sum.up) * sum.tapSets + set;
      const Complex<Real> sample = tunedSample<Real>(signal, newest - age, channel);
      partial =
          partial + (sum.complexTaps ? static_cast<const Complex<Real>*>(sum.taps)[tap] * sample
                                     : static_cast<const Real*>(sum.taps)[tap] * sample);
      if (std::isnan(partial.re) && (std::isnan(partial.im) || !sum.type.complex)) return partial;
    }
    total = total + Complex<double>{partial.re, partial.im};
  }
  return {static_cast<Real>(total.re), static_cast<Real>(total.im)};
}

// Stores it. If it is not finite, counts such samples among those that no earlier output has seen.
template <class Real>
CUDADSP_DEVICE void finishOutput(const DirectSum& sum, std::int64_t output, int channel,
                                 Complex<Real> value) {
  unsigned clips = 0;
  visitOutput<Real>(sum, [&]<class Stored>(Stored) {
    Stored* target = outputAt<Stored>(sum, output, channel);
    target[0] = toStored<Stored>(value.re, clips);
    if (sum.type.complex) target[1] = toStored<Stored>(value.im, clips);
  });
  addToTally(sum.tally->clipped, clips);
  if (isFinite(value)) return;
  const std::int64_t position = sum.position + output * sum.down;
  const std::int64_t unseen = output == 0 ? 0 : (position - sum.down) / sum.up + 1;
  countNonFiniteFrames<Real>(sum.signal, unseen, 1,
                             static_cast<int>(position / sum.up + 1 - unseen), channel);
}

template <class Real>
CUDADSP_DEVICE void remakeOutput(const DirectSum& sum, std::int64_t output, int channel) {
  finishOutput(sum, output, channel, sumProducts<Real>(sum, output, channel, 0, 1));
}

}  // namespace cudadsp::kernels::fir
