// What cudasosfilter does with an equalizer band that the stream's rate cannot hold.
#include <gmock/gmock.h>

#include <algorithm>

#include "tests/support/backends.h"
#include "tests/support/harness.h"

namespace cudadsp::test::equalizer_bands_test {
namespace {

using testing::HasSubstr;

class EqualizerBandTest : public BackendTest {
 protected:
  static Harness make(const std::string& text) {
    return {concat("cudasosfilter eq=\"", text, "\""), backend(), audioCaps(16000)};
  }

  static double settledGain(Harness& harness) {
    EXPECT_EQ(harness.push(Signal(4800, 1), {480}), GST_FLOW_OK);
    return harness.pull().back();
  }
};

TEST_P(EqualizerBandTest, OneAboveNyquistPlaysWithOneWarning) {
  Harness harness = make("Preamp: -20 dB; Filter 7: ON PK Fc 9000 Hz Gain 5 dB Q 1");
  EXPECT_NEAR(settledGain(harness), 0.1, 1e-5);
  const std::string warnings = harness.warnings();
  EXPECT_THAT(warnings, HasSubstr("Filter 7: ON PK Fc 9000 Hz Gain 5 dB Q 1\" is not below"));
  EXPECT_EQ(std::ranges::count(warnings, '\n'), 1);
  harness.setCaps(audioCaps(48000));
  settledGain(harness);
  EXPECT_EQ(harness.errors() + harness.warnings(), "");
}

TEST_P(EqualizerBandTest, SoDoesOneThatIsSetWhilePlaying) {
  Harness harness = make("Preamp: 0 dB");
  settledGain(harness);
  harness.set("cudasosfilter", "eq", "Filter: ON LSC Fc 8000 Hz Gain -20 dB");
  EXPECT_NEAR(settledGain(harness), 0.1, 1e-5);
  EXPECT_THAT(harness.warnings(), HasSubstr("becomes a gain of 0.1"));
  harness.set("cudasosfilter", "eq", "Filter: ON HP Fc 8000 Hz");
  EXPECT_NEAR(settledGain(harness), 0.1, 1e-5);
  EXPECT_THAT(harness.warnings(), HasSubstr("previous settings"));
  settledGain(harness);
  EXPECT_EQ(harness.errors() + harness.warnings(), "");
}

TEST_P(EqualizerBandTest, OneThatWouldPassNothingIsAnError) {
  EXPECT_THAT(errorFrom("cudasosfilter eq=\"Filter: ON HP Fc 9000\"", backend(), audioCaps(16000)),
              HasSubstr("9000 Hz must be below the Nyquist frequency"));
}

CUDADSP_TEST_ON(EqualizerBandTest, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::equalizer_bands_test
