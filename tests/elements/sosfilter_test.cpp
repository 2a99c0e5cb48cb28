#include <gmock/gmock.h>
#include <gst/controller/controller.h>

#include <atomic>
#include <fstream>
#include <thread>

#include "gpucore/design/sos_source.h"
#include "tests/support/backends.h"
#include "tests/support/harness.h"
#include "tests/support/sos_reference.h"

namespace cudadsp::test::sosfilter_test {
namespace {

using enum FilterType;
using testing::AllOf;
using testing::HasSubstr;

constexpr const char* kFilter = "cudasosfilter";

Sos activeSos(const Harness& harness) {
  gchar* text = nullptr;
  g_object_get(harness.element(kFilter), "active-sos", &text, nullptr);
  const Owned<gchar> owned(text);
  return text == nullptr ? Sos{} : SosSource::fromSosText(text).at(kAudioRate);
}

// The gain for a constant, once any fade is over.
double settledGain(Harness& harness) {
  EXPECT_EQ(harness.push(Signal(4800, 1), {480}), GST_FLOW_OK);
  return harness.pull().back();
}

class SosFilterElementTest : public BackendTest {
 protected:
  static Harness make(const std::string& properties, const std::string& caps = audioCaps(48000)) {
    return {concat(kFilter, " ", properties), backend(), caps};
  }
  static std::string refusal(const std::string& properties) {
    return errorFrom(concat(kFilter, " ", properties), backend(), audioCaps(48000, 2));
  }
};

TEST_P(SosFilterElementTest, EachSourceGivesItsSections) {
  const TemporaryFile file("2 2 0 2 -1 0\n");
  const Sos peak = designIir({.type = Peak, .cutoff = 900, .q = 2, .gain = -3}, kAudioRate);
  const Signal input = noise(2000);
  for (const auto& [properties, sos] :
       {std::pair<std::string, Sos>{"", {}},
        {"type=highpass cutoff=80", butterworth(Highpass, 4, 80)},
        {"sos=\"1 1 0 1 -0.5 0; 1 0 -1 1 0 0.25\"", {{1, 1, 0, -0.5, 0}, {1, 0, -1, 0, 0.25}}},
        {"location=" + file.path(), {{1, 1, 0, -0.5, 0}}},
        {"eq=\"Filter: ON PK Fc 900 Hz Gain -3 dB Q 2\"", peak}}) {
    Harness harness = make(properties);
    EXPECT_TRUE(holdsPromise(harness.runWhole(input, {333}), sosfilt(sos, input), input))
        << properties;
    EXPECT_EQ(activeSos(harness), sos) << properties;
  }
}

TEST_P(SosFilterElementTest, MalformedSettingsAreErrorsThatNameThePlace) {
  const TemporaryFile empty("");
  EXPECT_THAT(refusal("location=" + empty.path()), HasSubstr(empty.path()));
  for (const char* sos : {"40", "1 2 3 1 0 0 7", "1 0 0 0 0 0", "nan 0 0 1 0 0", "1 0 0 1 -2 1"}) {
    EXPECT_THAT(refusal(concat("sos=\"", sos, "\"")), HasSubstr("sos")) << sos;
  }
  EXPECT_THAT(refusal("type=lowpass cutoff=100 sos=\"1 0 0 1 0 0\""), HasSubstr("type and sos"));
  EXPECT_THAT(refusal("type=lowpass"), HasSubstr("cutoff=0"));
  EXPECT_THAT(refusal("type=lowpass cutoff=100 order=33"), HasSubstr("order=33"));
  EXPECT_THAT(refusal("bypass-channels=2"), HasSubstr("bypass-channels=2"));
  EXPECT_THAT(refusal("bypass-channels=left"),
              AllOf(HasSubstr("bypass-channels"), HasSubstr("left")));
}

TEST_P(SosFilterElementTest, ANewRateDesignsAgainOrFailsAtItsFirstData) {
  Harness harness = make("type=peak cutoff=9600 gain=3");
  settledGain(harness);
  harness.setCaps(audioCaps(32000));
  EXPECT_EQ(activeSos(harness), designIir({.type = Peak, .cutoff = 9600, .gain = 3}, 32000));
  harness.setCaps(audioCaps(16000));
  EXPECT_EQ(harness.push(Signal(8)), GST_FLOW_ERROR);
  EXPECT_THAT(harness.errors(), HasSubstr("cutoff=9600"));
}

TEST_P(SosFilterElementTest, RetuningKeepsTheState) {
  Harness harness = make("type=lowpass cutoff=100");
  harness.push(Signal(9600, 1));
  ASSERT_NEAR(harness.pull().back(), 1, 1e-5);
  harness.set(kFilter, "cutoff", "101");
  harness.push(Signal(4800, 1), {100});
  for (const double sample : harness.pull()) ASSERT_NEAR(sample, 1, 1e-5);
  EXPECT_EQ(activeSos(harness), butterworth(Lowpass, 4, 101));
}

TEST_P(SosFilterElementTest, WhilePlayingTheSourceThatWasSetLastWins) {
  const TemporaryFile file("3 0 0 1 0 0");
  Harness harness = make("type=lowpass cutoff=5000");
  EXPECT_NEAR(settledGain(harness), 1, 1e-5);
  for (const auto& [property, value, gain] :
       {std::tuple<std::string, std::string, double>{"sos", "2 0 0 1 0 0", 2},
        {"eq", "Preamp: -20 dB", 0.1},
        {"type", "lowpass", 1},
        {"location", file.path(), 3}}) {
    harness.set(kFilter, property, value);
    EXPECT_NEAR(settledGain(harness), gain, 1e-5) << property;
  }
  std::ofstream(file.path()) << "4 0 0 1 0 0";
  harness.set(kFilter, "location", file.path());
  EXPECT_NEAR(settledGain(harness), 4, 1e-5);

  gst_element_set_state(harness.element(kFilter), GST_STATE_READY);
  EXPECT_NE(gst_element_set_state(harness.element(kFilter), GST_STATE_PLAYING),
            GST_STATE_CHANGE_FAILURE);
  EXPECT_EQ(harness.errors(), "");
}

TEST_P(SosFilterElementTest, ABadNewSettingKeepsTheOldFilterAndSaysSo) {
  Harness harness = make("type=lowshelf cutoff=2000 gain=-20");
  settledGain(harness);
  for (const auto& [property, value, named] : {std::tuple{"cutoff", "30000", "cutoff=30000"},
                                               {"sos", "1 2 3", "sos"},
                                               {"location", "/no/such/file", "/no/such/file"},
                                               {"eq", "Filter: ON XX", "eq"}}) {
    harness.set(kFilter, property, value);
    EXPECT_NEAR(settledGain(harness), 0.1, 1e-5);
    EXPECT_THAT(harness.warnings(), AllOf(HasSubstr(named), HasSubstr("previous settings")));
  }
  harness.setCaps(audioCaps(44100));
  EXPECT_NEAR(settledGain(harness), 0.1, 1e-5);
  EXPECT_EQ(harness.errors() + harness.warnings(), "");
}

TEST_P(SosFilterElementTest, AControllerDrivesTheDesign) {
  Harness harness = make("type=lowshelf cutoff=5000 start=steady");
  GstControlSource* source = gst_interpolation_control_source_new();
  g_object_set(source, "mode", GST_INTERPOLATION_MODE_LINEAR, nullptr);
  auto* points = reinterpret_cast<GstTimedValueControlSource*>(source);
  gst_timed_value_control_source_set(points, 0, 0);
  gst_timed_value_control_source_set(points, GST_SECOND / 4, -20);
  GstObject* element = &harness.element(kFilter)->object;
  gst_object_add_control_binding(element,
                                 gst_direct_control_binding_new_absolute(element, "gain", source));
  gst_object_unref(source);

  const Signal output = harness.runWhole(Signal(19200, 1), {240});
  for (std::size_t i = 1; i < output.size(); ++i) ASSERT_NEAR(output[i], output[i - 1], 5e-4) << i;
  EXPECT_NEAR(output.front(), 1, 1e-5);
  EXPECT_NEAR(output.back(), 0.1, 1e-5);
}

TEST_P(SosFilterElementTest, AnotherThreadMayRetuneAtAnyTime) {
  Harness harness = make("type=lowpass cutoff=1000 start=steady");
  std::atomic<bool> done = false;
  std::thread slider([&] {
    for (int step = 1; step <= 200; ++step) {
      g_object_set(harness.element(kFilter), "cutoff", 1000.0 + step, "order", 1 + step % 8,
                   nullptr);
    }
    done = true;
  });
  while (!done) EXPECT_NEAR(settledGain(harness), 1, 1e-5);
  slider.join();
  settledGain(harness);
  EXPECT_EQ(activeSos(harness), butterworth(Lowpass, 1, 1200));
}

TEST_P(SosFilterElementTest, ZeroPhaseReportsItsLatencyAndKeepsTheTimes) {
  Harness harness = make("type=lowpass cutoff=1000 zero-phase=true");
  const auto expectLatencyOfTwoSettlings = [&] {
    guint64 settling = 0;
    g_object_get(harness.element(kFilter), "settling-samples", &settling, nullptr);
    EXPECT_GT(settling, 100U);
    EXPECT_NEAR(static_cast<double>(harness.latency()) * kAudioRate / GST_SECOND,
                2.0 * settling - 1, 0.01);
  };
  expectLatencyOfTwoSettlings();
  harness.push(noise(4800), {480});
  harness.set(kFilter, "cutoff", "500");
  harness.push(noise(4800), {480});
  expectLatencyOfTwoSettlings();
  harness.endStream();
  const auto buffers = harness.pullBuffers();
  EXPECT_EQ(buffers.front()->pts, 0U);
  EXPECT_EQ(buffers.back()->pts + buffers.back()->duration, GST_SECOND / 5);
}

TEST_P(SosFilterElementTest, IntegerOutputShowsInTheCapsAndTheStats) {
  Harness audio = make("sos=\"2 0 0 1 0 0\" output-format=S16LE");
  EXPECT_EQ(audio.runWhole({0.25, -0.75}), (Signal{0.5, -1}));
  EXPECT_EQ(audio.outputFormat().stream.type, SampleType::S16);
  EXPECT_EQ(audio.stat(kFilter, "clipped"), 1U);

  Harness iq = make("output-format=cu8", iqCaps(2000000, 1, "CU8"));
  const Signal input = quantized(noise(200), SampleType::RtlU8);
  EXPECT_EQ(iq.runWhole(input), input);
}

CUDADSP_TEST_ON(SosFilterElementTest, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::sosfilter_test
