#include <gmock/gmock.h>

#include "plugins/common/retune_event.h"
#include "tests/support/backends.h"
#include "tests/support/harness.h"

namespace cudadsp::test::tuner_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class TunerElementTest : public BackendTest {
 protected:
  static std::string band() { return iqCaps(100000) + ",center-frequency=7e6"; }

  static Owned<GstEvent> lastRetune(const Harness& harness) {
    auto events = harness.pullEvents(GST_EVENT_CUSTOM_DOWNSTREAM_STICKY);
    return events.empty() ? Owned<GstEvent>(gst_event_new_eos()) : std::move(events.back());
  }

  // A carrier at the input's centre.
  static Signal carrier(std::int64_t frames) {
    Signal signal(2 * frames);
    for (std::int64_t i = 0; i < frames; ++i) signal[2 * i] = 1;
    return signal;
  }
};

TEST_P(TunerElementTest, TheCapsTellEachChannelsFrequency) {
  Harness harness("cudatuner frequencies=7.01e6,6987654.5", backend(), band());
  EXPECT_EQ(harness.runWhole(noise(2 * 1001)).size(), 251 * 2 * 2);
  StreamFormat expected{StreamKind::Iq, SampleType::F32, 2, 25000, 7e6};
  expected.channelFrequencies = {7.01e6, 6987654.5};
  EXPECT_EQ(harness.outputFormat().stream, expected);
  EXPECT_EQ(expected.offsetOf(1), -12345.5);
}

TEST_P(TunerElementTest, ASingleChannelHasItsFrequencyAsItsCentre) {
  Harness harness(
      "cudatuner frequencies=7.01e6 bandwidth=3000 ! cudafirfilter frequency-offset=100", backend(),
      band());
  harness.runWhole(noise(2 * 100));
  const StreamFormat format = harness.outputFormat().stream;
  EXPECT_EQ(format.rate, 6000);
  EXPECT_EQ(format.centerFrequency, 7010100);
  EXPECT_EQ(format.offsetOf(0), 0);
}

TEST_P(TunerElementTest, ASpectrumKeepsTheFrequencies) {
  Harness harness("cudatuner frequencies=-5000,3 ! cudastft fft-size=16", backend(),
                  iqCaps(100000));
  harness.runWhole(noise(2 * 400));
  EXPECT_THAT(harness.outputFormat().stream.channelFrequencies, ElementsAre(-5000, 3));
}

TEST_P(TunerElementTest, AChangeOfFrequencyIsAnnouncedAndLeavesTheOtherChannelAlone) {
  const Signal input = noise(2 * 5000);
  Harness steady("cudatuner frequencies=7.01e6,7.02e6", backend(), band());
  Harness retuned("cudatuner frequencies=7.01e6,7.02e6", backend(), band());
  ASSERT_EQ(steady.push(input), GST_FLOW_OK);
  ASSERT_EQ(retuned.push(input), GST_FLOW_OK);
  retuned.set("cudatuner", "frequencies", "7.01e6,6.98e6");
  const Signal expected = steady.runWhole(input);
  const Signal output = retuned.runWhole(input);
  ASSERT_EQ(output.size(), expected.size());
  for (std::size_t i = 0; i < output.size(); i += 4) ASSERT_EQ(output[i], expected[i]) << i;
  EXPECT_NE(output.back(), expected.back());
  EXPECT_THAT(gst::retunedChannelFrequencies(lastRetune(retuned).get()),
              ElementsAre(7.01e6, 6.98e6));
}

TEST_P(TunerElementTest, ItStaysOnItsFrequencyWhenAFilterUpstreamIsRetuned) {
  Harness harness("cudafirfilter ! cudatuner frequencies=7e6", backend(), band());
  ASSERT_EQ(harness.push(carrier(4000)), GST_FLOW_OK);
  harness.set("cudafirfilter", "frequency-offset", "30000");
  const Signal output = harness.runWhole(carrier(8000));
  EXPECT_NEAR(std::hypot(output.at(2 * 2500), output.at(2 * 2500 + 1)), 1, 1e-4);
  EXPECT_EQ(gst::retunedCenterFrequency(lastRetune(harness).get()), 7e6);
}

TEST_P(TunerElementTest, ABadChangeIsAWarningAndTheStreamGoesOn) {
  Harness harness("cudatuner frequencies=7e6", backend(), band());
  ASSERT_EQ(harness.push(carrier(100)), GST_FLOW_OK);
  harness.set("cudatuner", "frequencies", "8e6");
  EXPECT_NEAR(harness.runWhole(carrier(1900)).at(2 * 250), 1, 1e-4);
  EXPECT_THAT(harness.warnings(), HasSubstr("covers"));
}

TEST_P(TunerElementTest, BadSettingsAreErrorsThatNameThem) {
  EXPECT_THAT(errorFrom("cudatuner", backend(), band()), HasSubstr("frequencies: there are 0"));
  EXPECT_THAT(errorFrom("cudatuner frequencies=1000", backend(), band()), HasSubstr("covers"));
  EXPECT_THAT(errorFrom("cudatuner frequencies=7e6 bandwidth=wide", backend(), band()),
              HasSubstr("bandwidth"));
  EXPECT_THAT(errorFrom("cudademod", backend(), band() + ",channel-frequencies=<1.0,2.0>"),
              HasSubstr("one for each channel"));
}

CUDADSP_TEST_ON(TunerElementTest, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::tuner_test
