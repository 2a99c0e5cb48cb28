#include "gpucore/design/iir_design.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "gpucore/design/sos_source.h"
#include "tests/support/signals.h"

namespace cudadsp::test::iir_design_test {
namespace {

using testing::HasSubstr;
using enum FilterType;

double magnitudeAt(const Sos& sos, double hertz, double rate = 48000) {
  return static_cast<double>(std::abs(frequencyResponse(sos, hertz / rate)));
}

TEST(IirDesign, ALowChebyshevCutoffHasItsTrueImpulseResponse) {
  const Sos sos = designIir({Lowpass, IirFamily::Chebyshev1, 8, 100, 0, 0.25}, 48000);
  Signal signal(5000);
  signal[0] = 1;
  for (const auto& [b0, b1, b2, a1, a2] : sos) {
    double first = 0;
    double second = 0;
    for (double& sample : signal) {
      const double input = sample;
      sample = b0 * input + first;
      first = b1 * input - a1 * sample + second;
      second = b2 * input - a2 * sample;
    }
  }
  EXPECT_NEAR(std::ranges::max(signal), 0.0039476, 5e-8);
  EXPECT_NEAR(20 * std::log10(magnitudeAt(sos, 200)), -73.22, 0.005);
}

TEST(IirDesign, TheGainSurvivesOrder32AtAHundredthOfAHertz) {
  const Sos sos = designIir({.type = Lowpass, .order = 32, .cutoff = 0.01}, 48000);
  EXPECT_NEAR(magnitudeAt(sos, 0), 1, 1e-14);
  EXPECT_NEAR(magnitudeAt(sos, 0.01), std::sqrt(0.5), 1e-3);
}

TEST(IirDesign, AnEllipticFilterOfOrder32KeepsItsRippleAndAttenuation) {
  const Sos sos = designIir({Lowpass, IirFamily::Elliptic, 32, 6000, 0, 1, 60}, 48000);
  for (int step = 0; step < 200; ++step) {
    const double distance = 0.95 * std::pow(0.93, step);  // down to 5e-7
    const double passed = 20 * std::log10(magnitudeAt(sos, 6000 * (1 - distance)));
    EXPECT_NEAR(passed, -0.5, 0.5 + 1e-6);
    EXPECT_LT(magnitudeAt(sos, 6000 * (1 + distance)), 1e-3 + 1e-9);
  }
}

TEST(IirDesign, AnOddOrderHasOneFirstOrderSection) {
  const Sos sos = designIir({.type = Highpass, .order = 5, .cutoff = 300}, 48000);
  EXPECT_EQ(sos.size(), 3);
  EXPECT_EQ(std::ranges::count(sos, 0.0, &Biquad::a2), 1);
  EXPECT_EQ(std::ranges::count(sos, 0.0, &Biquad::b2), 1);
}

TEST(IirDesign, NoTypeGivesNoSections) { EXPECT_TRUE(designIir({}, 48000).empty()); }

TEST(IirDesign, ABandThatANewRateLeavesAboveNyquistIsRefused) {
  const auto source = SosSource::fromDesign({.type = Peak, .cutoff = 9600, .gain = 6});
  EXPECT_NEAR(magnitudeAt(source.at(48000), 9600), std::pow(10, 0.3), 1e-12);
  EXPECT_THAT(errorOf([&] { (void)source.at(16000); }),
              HasSubstr("cutoff=9600: must be below the Nyquist frequency, 8000 Hz"));
}

TEST(IirDesign, BadSettingsAreNamedWithTheirRule) {
  const std::vector<std::pair<IirDesign, std::string>> cases{
      {{.type = Lowpass}, "cutoff=0: type=lowpass needs one above 0"},
      {{.type = Lowpass, .cutoff = NAN}, "cutoff=nan"},
      {{.type = Lowpass, .cutoff = 24000}, "cutoff=24000: must be below"},
      {{.type = Lowpass, .order = 33, .cutoff = 1}, "order=33: must be from 1 to 32"},
      {{.type = Bandpass, .cutoff = 50, .cutoffHigh = 50}, "cutoff-high=50"},
      {{.type = Bandstop, .cutoff = 50, .cutoffHigh = 3e4}, "cutoff-high=30000: must be below"},
      {{Lowpass, IirFamily::Chebyshev1, 4, 100, 0, 0}, "ripple=0"},
      {{Lowpass, IirFamily::Elliptic, 4, 100, 0, 3, 3}, "attenuation=3: must be above ripple=3"},
      {{.type = Peak, .cutoff = 100, .q = -1}, "q=-1"},
      {{.type = Lowshelf, .cutoff = 100, .gain = 1000}, "gain=1000"},
      {{.type = Notch, .cutoff = 10000, .q = 0.1}, "the notch's width"},
      {{.type = Lowpass, .cutoff = 1e-6}, "float64 coefficients cannot hold"},
      {{Lowpass, IirFamily::Elliptic, 32, 1000, 0, 3, 10}, "design=elliptic order=32"},
  };
  for (const auto& entry : cases) {
    EXPECT_THAT(errorOf([&] { designIir(entry.first, 48000); }), HasSubstr(entry.second));
  }
}

TEST(Sos, ItsTextReadsBackToTheSameBits) {
  Sos sos = designIir({Bandpass, IirFamily::Elliptic, 9, 3, 70}, 44100);
  sos.push_back({1.1e-51, 5e-324, 1e300, -0.5, 0});
  EXPECT_EQ(SosSource::fromSosText(formatSos(sos)).at(1), sos);
}

TEST(Sos, ValidationNamesTheSection) {
  EXPECT_EQ(errorOf([] { validateSos(Sos(kMaxSections)); }), "");
  EXPECT_THAT(errorOf([] { validateSos(Sos(kMaxSections + 1)); }), HasSubstr("limit is 256"));
  EXPECT_THAT(errorOf([] { validateSos({{}, {.a2 = 1}}); }),
              HasSubstr("section 2: it is unstable"));
}

}  // namespace
}  // namespace cudadsp::test::iir_design_test
