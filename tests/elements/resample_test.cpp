#include <gmock/gmock.h>

#include "tests/support/backends.h"
#include "tests/support/harness.h"

namespace cudadsp::test::resample_test {
namespace {

using testing::HasSubstr;

using ResampleElementTest = BackendTest;

std::string into(const std::string& caps) {
  return "cudaresample ! capsfilter caps=\"" + caps + "\"";
}

TEST_P(ResampleElementTest, TheRateComesFromDownstreamOrTheProperty) {
  for (const auto& [description, rate] :
       {std::pair(into("audio/x-raw,rate=16000"), 16000),
        std::pair(into("audio/x-raw,rate={8000,48000,24000}"), 48000),
        std::pair(into("audio/x-raw,rate=[1,32000]"), 32000),
        std::pair(into("audio/x-raw,rate=48000;audio/x-raw,rate=44100"), 44100),
        std::pair(std::string("cudaresample rate=48001"), 48001)}) {
    Harness harness(description, backend(), audioCaps(44100));
    EXPECT_EQ(harness.runWhole(noise(1000), {300}).size(), (1000 * rate + 44099) / 44100);
    EXPECT_EQ(harness.outputFormat().stream.rate, rate);
  }
}

TEST_P(ResampleElementTest, IqTakesAFractionalRateAndKeepsItsCentre) {
  Harness harness(into("application/x-iq,rate=1234.5"), backend(),
                  iqCaps(8000) + ",center-frequency=1e8");
  EXPECT_EQ(harness.runWhole(noise(2 * 1000)).size(), 2 * 155);
  EXPECT_EQ(harness.outputFormat().stream.rate, 1234.5);
  EXPECT_EQ(harness.outputFormat().stream.centerFrequency, 1e8);
}

TEST_P(ResampleElementTest, ItFollowsEachNewInputAndKeepsTheTimes) {
  Harness harness(into("audio/x-raw,rate=16000"), backend(), "");
  GstClockTime start = 0;
  for (const int rate : {8000, 16000, 44100, 16000}) {
    harness.setCaps(audioCaps(rate));
    for (int piece = 0; piece < 5; ++piece, start += 10 * GST_MSECOND) {
      auto buffer = makeBuffer(encode(noise(rate / 100), SampleType::F32), start);
      buffer->duration = 10 * GST_MSECOND;
      ASSERT_EQ(harness.push(std::move(buffer)), GST_FLOW_OK);
    }
  }
  harness.endStream();
  GstClockTime end = 0;
  std::size_t bytes = 0;
  for (const auto& buffer : harness.pullBuffers()) {
    EXPECT_EQ(buffer->pts, end);
    end += buffer->duration;
    bytes += gst_buffer_get_size(buffer.get());
  }
  EXPECT_EQ(end, start);
  EXPECT_EQ(bytes, 4 * 3200);
}

TEST_P(ResampleElementTest, APlaylistComesOutInOneFormat) {
  for (const auto& [rates, type] : {std::pair(std::vector{16000, 8000, 16000}, SampleType::S16),
                                    std::pair(std::vector{8000, 16000, 8000}, SampleType::F32)}) {
    Harness harness("cudaresample rate=16000 pad-mode=edge", backend(), "");
    for (const int rate : rates) {
      harness.setCaps(audioCaps(rate, 1, "S16LE"));
      ASSERT_EQ(harness.push(Signal(rate / 100, 0.5)), GST_FLOW_OK);
    }
    harness.endStream();
    EXPECT_EQ(harness.outputFormat().stream.type, type);
    EXPECT_THAT(harness.pull(), testing::Pointwise(testing::DoubleNear(1e-5), Signal(480, 0.5)));
  }
}

TEST_P(ResampleElementTest, AtEqualRatesTheVeryBuffersPass) {
  Harness harness("cudaresample", backend(), audioCaps(8000, 2, "S16BE"));
  const auto buffer = makeBuffer(encode(noise(200), SampleType::S16), 123);
  ASSERT_EQ(harness.push(Owned<GstBuffer>(gst_buffer_ref(buffer.get()))), GST_FLOW_OK);
  const auto output = harness.pullBuffers();
  ASSERT_EQ(output.size(), 1);
  EXPECT_EQ(output[0].get(), buffer.get());
  EXPECT_EQ(harness.outputFormat().stream.type, SampleType::S16);
  EXPECT_EQ(harness.latency(), 0);
}

TEST_P(ResampleElementTest, AtEqualRatesSamplesWithoutATimeKeepEveryBit) {
  Harness harness("cudaresample", backend(), audioCaps(8000, 1, "S32LE"));
  const Signal input = quantized({0.1, -0.7, 1.0 / 3}, SampleType::S32);
  ASSERT_EQ(harness.push(makeBuffer(encode(input, SampleType::S32))), GST_FLOW_OK);
  EXPECT_EQ(harness.pull(), input);
}

TEST_P(ResampleElementTest, AtEqualRatesItStillConvertsForDownstream) {
  Harness harness(into("audio/x-raw,format=F32LE"), backend(), audioCaps(8000, 1, "S16LE"));
  EXPECT_EQ(harness.runWhole({0.5, -0.25}), Signal({0.5, -0.25}));
  EXPECT_EQ(harness.outputFormat().stream.type, SampleType::F32);
}

TEST_P(ResampleElementTest, BadSettingsAreErrorsThatNameThem) {
  for (const auto& [settings, cause] :
       {std::pair("rate=100.5", "whole rate"), std::pair("rate=-1", "rate=-1"),
        std::pair("bypass-channels=1", "bypass-channels=1"),
        std::pair("rate=100 ! capsfilter caps=audio/x-raw,rate=200", "rate=100")}) {
    EXPECT_THAT(errorFrom(concat("cudaresample ", settings), backend(), audioCaps(8000)),
                HasSubstr(cause));
  }
}

CUDADSP_TEST_ON(ResampleElementTest, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::resample_test
