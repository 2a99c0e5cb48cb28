// Filters to test with, and what they must give.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>

#include "gpucore/design/iir_design.h"
#include "gpucore/format/stream_format.h"
#include "tests/support/signals.h"

namespace cudadsp::test {

inline constexpr double kAudioRate = 48000;

StreamFormat audioFormat(int channels = 1, SampleType type = SampleType::F32);
StreamFormat iqFormat(int channels = 1, SampleType type = SampleType::F32);

Sos butterworth(FilterType type, int order, double cutoff, double cutoffHigh = 0);

// A unit sine at kAudioRate, exact in float.
Signal sine(std::int64_t frames, double frequency);

// scipy.signal.sosfilt and sosfiltfilt on `lanes` interleaved signals, as plain direct-form
// recursions in long double. A negative `padding` means SciPy's.
Signal sosfilt(const Sos& sos, const Signal& input, int lanes = 1, bool steady = false);
Signal sosfiltfilt(const Sos& sos, const Signal& input, int lanes = 1, std::int64_t padding = -1);

testing::AssertionResult holdsPromise(const Signal& actual, const Signal& expected,
                                      const Signal& input, SampleType type = SampleType::F32);

}  // namespace cudadsp::test
