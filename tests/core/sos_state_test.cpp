// The zi and zf of scipy.signal.sosfilt, and the padlen of sosfiltfilt.
#include <gmock/gmock.h>

#include "gpucore/operators/sos_block_filter.h"
#include "tests/support/backends.h"
#include "tests/support/sos_reference.h"

namespace cudadsp::test::sos_state_test {
namespace {

using enum FilterType;

// SciPy's recursion. `state` is [section][channel][2] of real or complex numbers.
Signal directForm(const Sos& sos, Signal signal, const StreamFormat& format, Signal& state) {
  const std::size_t lanes = format.numbersPerFrame();
  const std::size_t parts = lanes / format.channels;
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    for (std::size_t i = 0; i < sos.size(); ++i) {
      double* stored = &state[2 * (i * lanes + lane / parts * parts) + lane % parts];
      long double z0 = stored[0];
      long double z1 = stored[parts];
      for (std::size_t n = lane; n < signal.size(); n += lanes) {
        const long double x = signal[n];
        const long double y = sos[i].b0 * x + z0;
        z0 = sos[i].b1 * x - sos[i].a1 * y + z1;
        z1 = sos[i].b2 * x - sos[i].a2 * y;
        signal[n] = static_cast<double>(y);
      }
      stored[0] = static_cast<double>(z0);
      stored[parts] = static_cast<double>(z1);
    }
  }
  return signal;
}

class SosStateTest : public BackendTest {
 protected:
  Signal fetch(const DeviceMemory& memory, std::size_t numbers) {
    Signal signal(numbers);
    queue().download(signal.data(), memory.data(), numbers * sizeof(double));
    return signal;
  }
};

TEST_P(SosStateTest, AnyStateGoesInAndComesOutAsSciPys) {
  const std::vector<Sos> filters{butterworth(Lowpass, 5, 3000),
                                 butterworth(Highpass, 12, 40),
                                 {{1e-3, 2e-3, 1e-3, -1.6, 0.8}, {40, 0, -40, -1, 0.5}},
                                 // The zeros cancel both poles, or one, or there are none.
                                 {{2, -3, 1.5, -1.5, 0.75}, {1, -0.75, 0.125, 0, -0.25}, {3}},
                                 {{0, 0, 1, 0, 0}, {0, 1, 0, -0.5, 0}, {1, 1, 0, -1, 0.5}}};
  for (const StreamFormat& format :
       {audioFormat(3, SampleType::F64), iqFormat(2, SampleType::F64)}) {
    for (const Sos& sos : filters) {
      SosBlockFilter filter(queue(), format, sos, {.scipyState = true});
      for (const std::int64_t frames : {0, 1, 30, 3000}) {
        const Signal input = noise(frames * format.numbersPerFrame());
        Signal state = noise(2 * std::ssize(sos) * format.numbersPerFrame(), 2);
        const DeviceMemory samples(queue(), input);
        const DeviceMemory carried(queue(), state);
        filter.filter({.input = samples.data(),
                       .output = samples.data(),
                       .outputBytes = input.size() * sizeof(double),
                       .frames = frames,
                       .initialState = carried.as<double>(),
                       .finalState = carried.as<double>()});
        SCOPED_TRACE(concat(formatSos(sos), " on ", frames));
        const Signal expected = directForm(sos, input, format, state);
        EXPECT_LE(distance(fetch(samples, input.size()), expected),
                  filterTolerance(expected, input, format.type));
        EXPECT_LT(distance(fetch(carried, state.size()), state), 1e-8 * norm(state) + 1e-12);
      }
    }
  }
}

TEST_P(SosStateTest, AStateNeedsItsSetting) {
  const DeviceMemory state(queue(), 2 * sizeof(double));
  SosBlockFilter filter(queue(), audioFormat(), Sos{{2}});
  EXPECT_THAT(errorOf([&] { filter.filter({.finalState = state.as<double>()}); }),
              testing::HasSubstr("scipyState"));
}

TEST_P(SosStateTest, ThePaddingMayHaveAnyLength) {
  const Sos sos = butterworth(Lowpass, 5, 3000);
  EXPECT_EQ(scipyPadding(sos), 18);
  const Signal input = noise(2 * 300);
  for (const std::int64_t padding : {0, 1, 299}) {
    const DeviceMemory samples(queue(), input);
    SosBlockFilter(queue(), audioFormat(2, SampleType::F64), sos,
                   {.zeroPhase = true, .padFrames = padding})
        .filter({samples.data(), samples.data(), input.size() * sizeof(double), 300});
    EXPECT_TRUE(holdsPromise(fetch(samples, input.size()), sosfiltfilt(sos, input, 2, padding),
                             input, SampleType::F64))
        << padding;
  }
}

CUDADSP_TEST_ON(SosStateTest, kAllTargets);

}  // namespace
}  // namespace cudadsp::test::sos_state_test
