#include <gmock/gmock.h>
#include <gst/controller/controller.h>

#include <cmath>
#include <numbers>

#include "plugins/common/retune_event.h"
#include "tests/support/backends.h"
#include "tests/support/harness.h"

namespace cudadsp::test::fir_filter_test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pointwise;

class FirFilterElementTest : public BackendTest {
 protected:
  static std::string tunedCaps(const std::string& center = "100e6") {
    return iqCaps(48000) + ",center-frequency=" + center;
  }

  static std::vector<double> announcedCenters(const Harness& harness) {
    std::vector<double> centers;
    for (const auto& event : harness.pullEvents(GST_EVENT_CUSTOM_DOWNSTREAM_STICKY)) {
      if (const auto center = gst::retunedCenterFrequency(event.get())) centers.push_back(*center);
    }
    return centers;
  }
};

TEST_P(FirFilterElementTest, TheCapsCarryTheNewRateAndCentre) {
  Harness harness("cudafirfilter frequency-offset=-1500.5 decimation=7", backend(), tunedCaps());
  EXPECT_EQ(harness.runWhole(noise(2 * 701)).size(), 2 * 101);
  EXPECT_EQ(harness.outputFormat().stream.rate, 48000.0 / 7);
  EXPECT_EQ(harness.outputFormat().stream.centerFrequency, 100e6 - 1500.5);
  EXPECT_THAT(announcedCenters(harness), IsEmpty());
}

TEST_P(FirFilterElementTest, AResampledStreamKeepsItsTimesAndReportsItsDelay) {
  Harness harness("cudafirfilter decimation=4", backend(), audioCaps(8000));
  ASSERT_EQ(harness.push(noise(440), {100}), GST_FLOW_OK);
  EXPECT_EQ(harness.latency(), 5 * GST_MSECOND);
  GstClockTime end = 0;
  for (const auto& buffer : harness.pullBuffers()) {
    EXPECT_EQ(buffer->pts, end);
    end += buffer->duration;
  }
  EXPECT_EQ(end, 50 * GST_MSECOND);
}

TEST_P(FirFilterElementTest, RetuningIsAnEventThatPassesATransformAndNotNewCaps) {
  Harness harness("cudafirfilter decimation=2 ! cudastft fft-size=64", backend(), tunedCaps());
  ASSERT_EQ(harness.push(noise(2 * 500)), GST_FLOW_OK);
  ASSERT_EQ(harness.pullEvents(GST_EVENT_CAPS).size(), 1);
  for (const char* offset : {"1000", "0"}) {
    harness.set("cudafirfilter", "frequency-offset", offset);
    ASSERT_EQ(harness.push(noise(2 * 500), {100}), GST_FLOW_OK);
  }
  EXPECT_THAT(announcedCenters(harness), ElementsAre(100'001'000, 100e6));
  harness.set("cudafirfilter", "frequency-offset", "5");
  ASSERT_EQ(harness.push(noise(2 * 500)), GST_FLOW_OK);
  EXPECT_THAT(harness.pullEvents(GST_EVENT_CAPS), IsEmpty());
}

TEST_P(FirFilterElementTest, AnAnnouncedCentreFollowsAnEarlierTunerAndNewCaps) {
  Harness harness("cudafirfilter frequency-offset=10", backend(), tunedCaps());
  ASSERT_EQ(harness.push(noise(20)), GST_FLOW_OK);
  harness.send(gst::makeRetuneEvent(500, 100'000'500).release());
  ASSERT_EQ(harness.push(noise(20)), GST_FLOW_OK);
  EXPECT_THAT(announcedCenters(harness), ElementsAre(100'000'500, 100'000'510));
  harness.setCaps(tunedCaps("90e6"));
  ASSERT_EQ(harness.push(noise(20)), GST_FLOW_OK);
  EXPECT_THAT(announcedCenters(harness), ElementsAre(90'000'010));
}

TEST_P(FirFilterElementTest, AControllerDrivesTheOffset) {
  Harness harness("cudafirfilter", backend(), tunedCaps());
  GstControlSource* source = gst_interpolation_control_source_new();
  auto* points = reinterpret_cast<GstTimedValueControlSource*>(source);
  gst_timed_value_control_source_set(points, 0, 0);
  gst_timed_value_control_source_set(points, GST_SECOND / 48000, -12000);
  GstObject* element = &harness.element("cudafirfilter")->object;
  gst_object_add_control_binding(
      element, gst_direct_control_binding_new_absolute(element, "frequency-offset", source));
  gst_object_unref(source);
  EXPECT_THAT(harness.runWhole({1, 0, 1, 0, 1, 0, 1, 0, 1, 0}, {2}),
              Pointwise(DoubleNear(1e-6), Signal{1, 0, 1, 0, 1, 0, 0, 1, -1, 0}));
  EXPECT_THAT(announcedCenters(harness), ElementsAre(100e6 - 12000));
}

TEST_P(FirFilterElementTest, ABadOffsetWhilePlayingKeepsTheOldOne) {
  Harness harness("cudafirfilter frequency-offset=12000", backend(), tunedCaps());
  ASSERT_EQ(harness.push({1, 0, 1, 0}), GST_FLOW_OK);
  harness.set("cudafirfilter", "frequency-offset", "100e6");
  EXPECT_THAT(harness.runWhole({1, 0, 1, 0}),
              Pointwise(DoubleNear(1e-6), Signal{1, 0, 0, -1, -1, 0, 0, 1}));
  EXPECT_THAT(harness.warnings(), HasSubstr("frequency-offset="));
}

TEST_P(FirFilterElementTest, WhilePlayingTheTapsSetLastWin) {
  const TemporaryFile file("# a doubler\r\n2\r\n");
  Harness harness("cudafirfilter taps=1,1", backend(), audioCaps(8000));
  ASSERT_EQ(harness.push({1, 2}), GST_FLOW_OK);
  harness.set("cudafirfilter", "location", file.path());
  const Signal output = harness.runWhole(Signal(200, 5));
  ASSERT_EQ(output.size(), 202);
  EXPECT_NEAR(output[2], 7, 0.001);
  EXPECT_EQ(output.back(), 10);
}

TEST_P(FirFilterElementTest, ANewCutoffFadesInAndInsertsNothing) {
  Signal tone(1600);
  for (int n = 0; n < 1600; ++n) tone[n] = std::sin(2 * std::numbers::pi * n / 160);
  Harness harness("cudafirfilter type=lowpass cutoff=2000", backend(), audioCaps(8000));
  for (const char* cutoff : {"400", "-5", "3000", "3000"}) {
    ASSERT_EQ(harness.push(tone, {160}), GST_FLOW_OK);
    harness.set("cudafirfilter", "cutoff", cutoff);
  }
  harness.endStream();
  std::int64_t frame = 0;
  for (const auto& buffer : harness.pullBuffers()) {
    ASSERT_EQ(buffer->pts, frame * GST_SECOND / 8000);
    for (const double value : decode(bytesOf(buffer.get()), SampleType::F32)) {
      ASSERT_NEAR(value, tone[frame++ % 1600], 0.01) << frame;
    }
  }
  EXPECT_EQ(frame, 6400);
  EXPECT_THAT(harness.warnings(), HasSubstr("cutoff=-5"));
}

TEST_P(FirFilterElementTest, TextGivesColumnsComplexTapsAndDelays) {
  const auto outputOf = [](const std::string& settings, const std::string& caps) {
    return Harness("cudafirfilter " + settings, backend(), caps).runWhole({1, 2, 0, 0});
  };
  EXPECT_THAT(outputOf("taps=\"1,0.5;0,-1\"", audioCaps(8000, 2)), ElementsAre(1, 1, 0, -2, 0, 0));
  EXPECT_THAT(outputOf("taps=1,-1", audioCaps(8000, 2)), ElementsAre(1, 2, -1, -2, 0, 0));
  EXPECT_THAT(outputOf("taps=1j", iqCaps(8000)), ElementsAre(-2, 1, 0, 0));
  EXPECT_THAT(outputOf("delays=0,1", audioCaps(8000, 2)), ElementsAre(1, 0, 0, 2));
  EXPECT_THAT(outputOf("taps=0.5 bypass-channels=1", audioCaps(8000, 2)),
              ElementsAre(0.5, 2, 0, 0));
}

TEST_P(FirFilterElementTest, IntegerOutputIsRoundedSaturatedAndCounted) {
  Harness harness("cudafirfilter taps=0.5,1 output-format=s8", backend(), audioCaps(8000));
  EXPECT_THAT(harness.runWhole({0.01, 1, 1}),
              ElementsAre(1 / 128.0, 65 / 128.0, 127 / 128.0, 127 / 128.0));
  EXPECT_EQ(harness.stat("cudafirfilter", "clipped"), 2);
}

TEST_P(FirFilterElementTest, ADesignThatCannotDoWhatWasAskedWarns) {
  for (const auto& [settings, warning] :
       {std::pair("type=lowpass cutoff=3000 decimation=2", "above 2000 Hz"),
        std::pair("type=lowpass cutoff=10 transition=900", "transition=900"),
        std::pair("cutoff=100", "without a type")}) {
    Harness harness(concat("cudafirfilter ", settings), backend(), audioCaps(8000));
    harness.runWhole(noise(100));
    EXPECT_THAT(harness.warnings(), HasSubstr(warning));
  }
}

TEST_P(FirFilterElementTest, BadSettingsAreErrorsThatNameThem) {
  for (const auto& [settings, cause] :
       {std::pair("taps=1,x", "taps"), std::pair("taps=\" \"", "taps"),
        std::pair("taps=1 location=a", "one source"),
        std::pair("taps=1 type=lowpass cutoff=5", "one source"),
        std::pair("location=/no/such/taps", "/no/such/taps"),
        std::pair("decimation=0", "decimation=0"), std::pair("decimation=3", "whole rate"),
        std::pair("frequency-offset=1", "only IQ"), std::pair("type=lowpass", "cutoff=0")}) {
    EXPECT_THAT(errorFrom(concat("cudafirfilter ", settings), backend(), audioCaps(8000)),
                HasSubstr(cause));
  }
}

CUDADSP_TEST_ON(FirFilterElementTest, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::fir_filter_test
