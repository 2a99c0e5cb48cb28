// Runs an STFT on each backend, and compares it with the reference.
#pragma once

#include <string>

#include "gpucore/operators/stft/stft.h"
#include "tests/core/stft_reference.h"
#include "tests/support/backends.h"

namespace cudadsp::test {

class StftFixture : public BackendTest {
 protected:
  static StreamFormat audio(int channels = 1, SampleType type = SampleType::F32,
                            double rate = 16000) {
    return {.kind = StreamKind::Audio, .type = type, .channels = channels, .rate = rate};
  }

  static StreamFormat iq(int channels = 1, SampleType type = SampleType::F32) {
    return {.kind = StreamKind::Iq, .type = type, .channels = channels, .rate = 2e6};
  }

  Signal transform(const StreamFormat& format, const StftSettings& settings, const Signal& signal,
                   const Cuts& cuts = {}) {
    Stft stft(queue(), format, settings);
    return runWhole(stft, queue(), signal, cuts);
  }

  void expectReference(const StreamFormat& format, const StftSettings& settings,
                       std::int64_t samples, const Cuts& cuts = {}, double offset = 0) {
    SCOPED_TRACE(concat(format.isComplex() ? "IQ" : "real", " type ", static_cast<int>(format.type),
                        " x", format.channels, ", size ", settings.fftSize, ", hop ", settings.hop,
                        ", output ", static_cast<int>(settings.output), ", ", samples, " samples"));
    Signal signal = noise(samples * format.numbersPerFrame());
    for (double& value : signal) value += offset;
    signal = quantized(signal, format.type);
    const Signal expected = referenceStft(signal, format, settings);
    const Signal actual = withoutLogarithm(transform(format, settings, signal, cuts), settings);
    EXPECT_LE(distance(actual, expected),
              transformTolerance(expected, floatType(precisionFor(format.type))));
  }

  std::string refusal(const StftSettings& settings, const StreamFormat& format = audio()) {
    return errorOf([&] { Stft(queue(), format, settings); });
  }
};

}  // namespace cudadsp::test
