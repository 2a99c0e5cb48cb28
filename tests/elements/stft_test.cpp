#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/support/backends.h"
#include "tests/support/harness.h"

namespace cudadsp::test::stft_test {
namespace {

using testing::Each;
using testing::HasSubstr;

class StftElement : public BackendTest {};

TEST_P(StftElement, TheCapsSayHowTheSpectrumWasMade) {
  Harness harness(
      "cudastft fft-size=400 window=kaiser kaiser-beta=8 window-length=300 output=psd "
      "average=5 shift=true center=false",
      backend(), iqCaps(2000000, 3, "CU8") + ",center-frequency=1.09e9");
  const StreamFormat format = harness.outputFormat().stream;
  const SpectrumFormat expected{.bins = 400,
                                .fftSize = 400,
                                .hop = 100,
                                .iqSignal = true,
                                .output = SpectrumOutput::Psd,
                                .shift = true,
                                .window = {WindowKind::Kaiser, 300, 8},
                                .center = false,
                                .average = 5};
  EXPECT_EQ(format.spectrum, expected);
  EXPECT_EQ(format.type, SampleType::F32);
  EXPECT_EQ(format.channels, 3);
  EXPECT_EQ(format.centerFrequency, 1.09e9);
}

TEST_P(StftElement, FramesAreStampedAHopApart) {
  Harness harness("cudastft fft-size=400 hop=160", backend(), audioCaps(16000));
  harness.push(noise(2000), {333});
  harness.endStream();
  GstClockTime next = 0;
  for (const auto& buffer : harness.pullBuffers()) {
    EXPECT_EQ(buffer->pts, next);
    next += gst_buffer_get_size(buffer.get()) / (201 * sizeof(float) * 2) * 10 * GST_MSECOND;
  }
  EXPECT_EQ(next, 130 * GST_MSECOND);
  EXPECT_EQ(harness.latency(), 12500 * GST_USECOND);
}

TEST_P(StftElement, TheAverageOfAWholeRunLastsAsLongAsItsSignal) {
  for (const char* average : {"0", "1000000000"}) {
    Harness harness(concat("cudastft hop=2048 output=psd average=", average), backend(),
                    audioCaps(8000));
    harness.seek(GST_SECOND);
    harness.push(noise(32000), {5000});
    harness.endStream();
    const auto buffers = harness.pullBuffers();
    ASSERT_EQ(buffers.size(), 1);
    EXPECT_EQ(buffers[0]->pts, GST_SECOND);
    EXPECT_EQ(buffers[0]->duration, 4 * GST_SECOND);
    EXPECT_EQ(harness.latency(), 0);
    EXPECT_THAT(gst::toString(gst::makeCaps(harness.outputFormat()).get()),
                HasSubstr("average=(int)0"));
  }
}

TEST_P(StftElement, AfterASeekTheFirstFrameHasItsTimeAndNoEarlierSample) {
  Harness harness("cudastft output=magnitude", backend(), audioCaps(16000));
  harness.push(noise(3000));
  EXPECT_FALSE(harness.pullBuffers().empty());
  harness.seek(5 * GST_SECOND);
  harness.push(Signal(3000));
  const auto buffers = harness.pullBuffers();
  ASSERT_FALSE(buffers.empty());
  EXPECT_EQ(buffers[0]->pts, 5 * GST_SECOND);
  EXPECT_THAT(decode(bytesOf(buffers[0].get()), SampleType::F32), Each(0));
}

TEST_P(StftElement, AWindowFromAFileIsCentredAndGoesIntoTheCaps) {
  const TemporaryFile file("0.25\n0.5\n1\n");
  Harness harness(
      "cudastft fft-size=8 hop=1 center=false output=magnitude window-location=" + file.path(),
      backend(), audioCaps(8000));
  const Signal frames = harness.runWhole({0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0});
  ASSERT_EQ(frames.size(), 25);
  const Signal zeroHertz{frames[0], frames[5], frames[10], frames[15], frames[20]};
  EXPECT_LE(distance(zeroHertz, {0, 1, 0.5, 0.25, 0}), 1e-6);
  EXPECT_EQ(harness.outputFormat().stream.spectrum.window.values, (Signal{0.25, 0.5, 1}));
}

TEST_P(StftElement, BadSettingsAreErrorsThatNameThem) {
  for (const auto& [settings, named] : {std::pair{"fft-size=1", "fft-size=1"},
                                        {"hop=-4", "hop=-4"},
                                        {"window-length=2000", "window-length=2000"},
                                        {"window-location=/no/such/window", "/no/such/window"},
                                        {"average=4", "output=complex"},
                                        {"post-messages=true interval=0", "interval=0"},
                                        {"bands=1", "bands=1"},
                                        {"! audioconvert", "post-messages=true"}}) {
    EXPECT_THAT(errorFrom(concat("cudastft ", settings), backend(), audioCaps(8000)),
                HasSubstr(named));
  }
}

// A cosine on bin 16 of 256 in the first channel; the others are silent.
Signal tone(int samples, int channels = 1) {
  Signal signal(static_cast<std::size_t>(samples) * channels);
  for (std::size_t n = 0; n * channels < signal.size(); ++n) {
    signal[n * channels] = 0.5 * std::cos(2 * std::numbers::pi * static_cast<double>(n) / 16);
  }
  return signal;
}

std::vector<Owned<GstStructure>> spectraFrom(Harness& harness) {
  std::vector<Owned<GstStructure>> spectra;
  for (const auto& message : harness.messages(GST_MESSAGE_ELEMENT)) {
    EXPECT_TRUE(gst_message_has_name(message.get(), "spectrum"));
    spectra.emplace_back(gst_structure_copy(gst_message_get_structure(message.get())));
  }
  return spectra;
}

Signal listIn(const Owned<GstStructure>& spectrum, const char* field) {
  const GValue* list = gst_structure_get_value(spectrum.get(), field);
  Signal numbers;
  for (guint i = 0; i < gst_value_list_get_size(list); ++i) {
    numbers.push_back(g_value_get_float(gst_value_list_get_value(list, i)));
  }
  return numbers;
}

Signal bytesIn(const Owned<GstStructure>& spectrum, const char* field) {
  auto* bytes =
      static_cast<GBytes*>(g_value_get_boxed(gst_structure_get_value(spectrum.get(), field)));
  const auto* data = static_cast<const std::byte*>(g_bytes_get_data(bytes, nullptr));
  return decode({data, data + g_bytes_get_size(bytes)}, SampleType::F32);
}

GstClockTime timeIn(const Owned<GstStructure>& spectrum, const char* field) {
  GstClockTime time = GST_CLOCK_TIME_NONE;
  EXPECT_TRUE(gst_structure_get_clock_time(spectrum.get(), field, &time)) << field;
  return time;
}

TEST_P(StftElement, MessagesCarryTheRateAndFollowTheCentreFrequency) {
  Harness harness("cudafirfilter decimation=2 frequency-offset=100 ! cudastft bands=16", backend(),
                  iqCaps(8000) + ",center-frequency=1e6");
  const auto nextValueOf = [&](const char* field) {
    harness.push(noise(4000));
    double value = 0;
    EXPECT_TRUE(gst_structure_get_double(spectraFrom(harness).at(1).get(), field, &value));
    return value;
  };
  EXPECT_EQ(nextValueOf("rate"), 4000);
  EXPECT_EQ(nextValueOf("center-frequency"), 1e6 + 100);
  harness.set("cudafirfilter", "frequency-offset", "-300");
  EXPECT_EQ(nextValueOf("center-frequency"), 1e6 - 300);
}

TEST_P(StftElement, MessagesHaveTheStockFieldsAndLevelsInDbfs) {
  Harness harness("cudastft bands=129 threshold=-80 post-messages=true message-phase=true",
                  backend(), audioCaps(8000));
  harness.seek(2 * GST_SECOND);
  harness.runWhole(tone(4100), randomCuts(1, 2000));
  const auto spectra = spectraFrom(harness);
  ASSERT_EQ(spectra.size(), 5);
  GstClockTime elapsed = 0;
  for (const auto& spectrum : spectra) {
    EXPECT_EQ(timeIn(spectrum, "timestamp"), 2 * GST_SECOND + elapsed);
    EXPECT_EQ(timeIn(spectrum, "stream-time"), 2 * GST_SECOND + elapsed);
    EXPECT_EQ(timeIn(spectrum, "running-time"), elapsed);
    elapsed += timeIn(spectrum, "duration");
    EXPECT_EQ(timeIn(spectrum, "endtime"), 2 * GST_SECOND + elapsed);
    const Signal levels = listIn(spectrum, "magnitude");
    ASSERT_EQ(levels.size(), 129);
    EXPECT_NEAR(levels[16], -6.0206, 1e-3);
    EXPECT_EQ(levels[60], -80);
    EXPECT_NEAR(listIn(spectrum, "phase").at(16), 0, 1e-4);
    EXPECT_EQ(bytesIn(spectrum, "magnitude-bytes"), levels);
  }
  EXPECT_EQ(elapsed, 500 * GST_MSECOND);
}

TEST_P(StftElement, MessagesMixTheChannelsUnlessAskedForEach) {
  Harness harness("cudastft fft-size=256 post-messages=true", backend(), audioCaps(8000, 2));
  harness.push(tone(800, 2));
  EXPECT_NEAR(listIn(spectraFrom(harness).at(0), "magnitude").at(16), -12.0412, 1e-3);

  harness.set("cudastft", "multi-channel", "true");
  harness.push(tone(800, 2));
  const auto spectra = spectraFrom(harness);
  EXPECT_EQ(timeIn(spectra.at(0), "timestamp"), 100 * GST_MSECOND);
  const GValue* channels = gst_structure_get_value(spectra.at(0).get(), "magnitude");
  ASSERT_EQ(gst_value_array_get_size(channels), 2);
  const auto level = [channels](guint channel) {
    return g_value_get_float(
        gst_value_array_get_value(gst_value_array_get_value(channels, channel), 16));
  };
  EXPECT_NEAR(level(0), -6.0206, 1e-3);
  EXPECT_EQ(level(1), -200);
  EXPECT_EQ(bytesIn(spectra.at(0), "magnitude-bytes").at(129 + 16), -200);
}

TEST_P(StftElement, AnIntervalShorterThanTheHopRepeatsTheLevels) {
  Harness harness("cudastft fft-size=256 hop=256 post-messages=true interval=8000000", backend(),
                  audioCaps(8000));
  harness.runWhole(tone(1024));
  const auto spectra = spectraFrom(harness);
  EXPECT_EQ(spectra.size(), 13);  // the first three of 16 end before the first frame does
  for (const auto& spectrum : spectra) EXPECT_NEAR(listIn(spectrum, "magnitude")[16], -6.02, 0.01);
}

TEST_P(StftElement, TurningMessagesOnAndOffLeavesTheOutputAlone) {
  const Signal piece = noise(900);
  Harness plain("cudastft fft-size=256", backend(), audioCaps(8000));
  Harness toggled("cudastft fft-size=256", backend(), audioCaps(8000));
  for (const char* posting : {"true", "false", "true"}) {
    toggled.set("cudastft", "post-messages", posting);
    plain.push(piece);
    toggled.push(piece);
  }
  EXPECT_EQ(toggled.pull(), plain.pull());
  EXPECT_EQ(spectraFrom(toggled).size(), 2);
  EXPECT_TRUE(spectraFrom(plain).empty());
}

TEST_P(StftElement, InPlaceOfTheStockElementItPassesAudioOn) {
  Harness harness("cudastft bands=129 ! volume", backend(), audioCaps(8000, 1, "S16LE"));
  EXPECT_EQ(harness.runWhole(tone(1700), {500}), quantized(tone(1700), SampleType::S16));
  const auto spectra = spectraFrom(harness);
  ASSERT_EQ(spectra.size(), 2);
  EXPECT_NEAR(listIn(spectra[1], "magnitude").at(16), -6.0206, 1e-3);
}

CUDADSP_TEST_ON(StftElement, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::stft_test
