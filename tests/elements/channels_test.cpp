// cudachannelmix and cudareference: their properties, caps and events.
#include <gmock/gmock.h>

#include <fstream>

#include "plugins/common/caps_fields.h"
#include "plugins/common/reset_channel_event.h"
#include "plugins/common/retune_event.h"
#include "tests/support/backends.h"
#include "tests/support/harness.h"

namespace cudadsp::test::channels_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using ChannelElements = BackendTest;

const std::string kSurround = audioCaps(8000, 6) + ",channel-mask=(bitmask)0x3f";

std::string into(const std::string& settings, const std::string& caps) {
  return concat("cudachannelmix ", settings, " ! capsfilter caps=\"", caps, "\"");
}

TEST_P(ChannelElements, ASelectionStaysInTheInputsFormat) {
  for (const char* format : {"S16LE", "S16BE", "S24_32LE", "U8", "F64BE"}) {
    Harness harness("cudachannelmix select=2,0-1,0", backend(), audioCaps(8000, 3, format));
    const StoredFormat input = gst::parseCaps(
        Owned<GstCaps>(gst_caps_from_string(audioCaps(8000, 3, format).c_str())).get());
    Bytes bytes(input.frameBytes());
    for (std::size_t c = 0; c < 3; ++c) bytes[c * input.numberBytes()] = std::byte(c + 1);
    ASSERT_EQ(harness.push(makeBuffer(bytes, 0)), GST_FLOW_OK);
    Bytes expected(bytes.end() - static_cast<std::ptrdiff_t>(input.numberBytes()), bytes.end());
    expected.insert(expected.end(), bytes.begin(), bytes.end());
    expected[3 * input.numberBytes()] = bytes[0];
    EXPECT_EQ(bytesOf(harness.pullBuffers().at(0).get()), expected) << format;
    EXPECT_EQ(harness.outputFormat().packing, input.packing);
  }
}

TEST_P(ChannelElements, ASelectionIsConvertedWhereThatIsAskedFor) {
  for (const auto& [description, type] :
       {std::pair(into("select=1", "audio/x-raw,format=F32LE"), SampleType::F32),
        std::pair(into("select=1", "audio/x-raw,format=S32LE"), SampleType::S32),
        std::pair(into("select=1 output-format=s24le", "audio/x-raw"), SampleType::S24)}) {
    Harness harness(description, backend(), audioCaps(8000, 2, "S16LE"));
    EXPECT_EQ(harness.runWhole({0.5, -0.25}), Signal{-0.25});
    EXPECT_EQ(harness.outputFormat().stream.type, type);
  }
}

TEST_P(ChannelElements, TheMaskFollowsTheChannelsAndThenDownstream) {
  for (const auto& [description, mask] : std::vector<std::pair<std::string, int>>{
           {"cudachannelmix select=0-2", 0x7},
           {"cudachannelmix select=4,5", 0x30},
           {"cudachannelmix select=2,1,0", 0},
           {"cudachannelmix select=1,0", -1},
           {"cudachannelmix select=3", -1},
           {"cudachannelmix select=1,0,2-5", 0x3f},
           {into("select=4,5", "audio/x-raw,channel-mask=(bitmask)3"), 0x3},
           {into("matrix=\"1,0,0,0,0,0;0,1,0,0,0,0;0,0,1,1,0,0\"",
                 "audio/x-raw,channel-mask=(bitmask)0xb"),
            0xb},
           {into("", "audio/x-raw,channels=4"), 0x33}}) {
    Harness harness(description, backend(), kSurround);
    harness.runWhole(noise(60));
    EXPECT_EQ(static_cast<int>(harness.outputFormat().stream.channelMask.value_or(-1)), mask)
        << description;
  }
}

TEST_P(ChannelElements, SelectedChannelsOfABankKeepTheirFrequencies) {
  Harness harness("cudachannelmix select=3,1", backend(),
                  iqCaps(1000, 4) + ",center-frequency=1e6,channel-spacing=1000");
  harness.push(noise(8));
  EXPECT_THAT(harness.outputFormat().stream.channelFrequencies, ElementsAre(999000, 1001000));
  harness.send(gst::makeRetuneEvent(std::vector<double>{5, 6, 7, 8}, std::nullopt).release());
  harness.push(noise(8));
  EXPECT_THAT(gst::retunedChannelFrequencies(
                  harness.pullEvents(GST_EVENT_CUSTOM_DOWNSTREAM_STICKY).back().get()),
              ElementsAre(8, 6));
}

TEST_P(ChannelElements, OneChannelOfABankIsTheNewCentre) {
  Harness harness("cudachannelmix select=3", backend(),
                  iqCaps(1000, 4) + ",center-frequency=1e6,channel-spacing=1000");
  harness.push(noise(8));
  EXPECT_EQ(harness.outputFormat().stream.centerFrequency, 999000);
  harness.send(gst::makeRetuneEvent(std::vector<double>{5, 6, 7, 8}, 1e6).release());
  harness.push(noise(8));
  EXPECT_EQ(gst::retunedCenterFrequency(
                harness.pullEvents(GST_EVENT_CUSTOM_DOWNSTREAM_STICKY).back().get()),
            8);
}

TEST_P(ChannelElements, TheCountOfChannelsSettlesWhatACommaMeans) {
  const TemporaryFile pairs("0,2\n3,-1\n", ".csv");
  const TemporaryFile decimals("0,5 0,25\n-1,5 1,5\n");
  for (const auto& [settings, expected] :
       std::vector<std::pair<std::string, Signal>>{{"matrix=\"0,2;3,-1\"", {4, 1}},
                                                   {"matrix=3,1", {5}},
                                                   {"location=" + pairs.path(), {4, 1}},
                                                   {"location=" + decimals.path(), {1, 1.5}}}) {
    Harness harness("cudachannelmix " + settings, backend(), audioCaps(8000, 2));
    EXPECT_EQ(harness.runWhole({1, 2}), expected) << settings;
  }
}

TEST_P(ChannelElements, WithoutASettingItFollowsEachInputAndPassesWhatFits) {
  Harness harness(into("", "audio/x-raw,channels=1"), backend(), audioCaps(8000, 2));
  harness.push({1, 0.5});
  harness.setCaps(audioCaps(8000, 4) + ",channel-mask=(bitmask)0");
  harness.push({1, 1, 1, -1});
  EXPECT_EQ(harness.pull(), Signal({0.75, 0.5}));

  Harness plain("cudachannelmix", backend(), kSurround);
  const auto buffer = makeBuffer(encode(noise(60), SampleType::F32), 0);
  ASSERT_EQ(plain.push(Owned<GstBuffer>(gst_buffer_ref(buffer.get()))), GST_FLOW_OK);
  EXPECT_EQ(plain.pullBuffers().at(0).get(), buffer.get());
}

TEST_P(ChannelElements, AModelsPresetAsksForOneChannelButTakesMore) {
  for (const auto& [description, channels] :
       {std::pair("cudachannelmix ! cudaresample ! cudamelspectrogram preset=whisper", 1),
        std::pair("cudachannelmix ! queue ! cudaresample ! cudamelspectrogram", 6),
        std::pair("cudaresample ! cudamelspectrogram preset=whisper", 6)}) {
    Harness harness(description, backend(), kSurround);
    ASSERT_EQ(harness.push(noise(6 * 1500)), GST_FLOW_OK);
    const Owned<GstBuffer> first(gst_harness_pull(harness.raw()));
    EXPECT_EQ(harness.outputFormat().stream.channels, channels) << description;
  }
}

TEST_P(ChannelElements, AMatrixChangesWhilePlayingUnlessItDoesNotFit) {
  const TemporaryFile file("0 1\n");
  Harness harness("cudachannelmix matrix=1,0", backend(), audioCaps(8000, 2));
  Signal input;
  for (int frame = 0; frame < 200; ++frame) input.insert(input.end(), {1, -1});
  harness.push(input);
  harness.set("cudachannelmix", "location", file.path());
  harness.push(input);
  harness.set("cudachannelmix", "matrix", "1,2,3");
  harness.push(input);
  EXPECT_THAT(harness.warnings(), HasSubstr("1 x 3"));
  const Signal output = harness.pull();
  ASSERT_EQ(output.size(), 600);
  EXPECT_EQ(output[199], 1);
  EXPECT_EQ(Signal(output.begin() + 360, output.end()), Signal(240, -1));
  for (std::size_t i = 1; i < output.size(); ++i) ASSERT_NEAR(output[i], output[i - 1], 0.02);
}

TEST_P(ChannelElements, AFirstMatrixFadesInOnlyIfBuffersHavePassed) {
  for (const bool passed : {false, true}) {
    Harness harness("cudachannelmix", backend(), audioCaps(8000));
    if (passed) harness.push({1});
    harness.set("cudachannelmix", "matrix", "-1");
    const Signal output = harness.runWhole(Signal(200, 1));
    EXPECT_NEAR(output[1], passed ? 1 : -1, 0.02);
    EXPECT_EQ(output.back(), -1);
  }
}

TEST_P(ChannelElements, NamingAFileAgainReadsItAgain) {
  for (const std::string element : {"cudachannelmix", "cudafirfilter"}) {
    const TemporaryFile file("2\n");
    Harness harness(element + " location=" + file.path(), backend(), audioCaps(8000));
    harness.push({1});
    std::ofstream(file.path()) << "3\n";
    harness.set(element, "location", file.path());
    const Signal output = harness.runWhole(Signal(200, 1));
    EXPECT_EQ(output.front(), 2);
    EXPECT_EQ(output.back(), 3) << element;
  }
}

TEST_P(ChannelElements, MonoAndThenStereoComeOutInOneFormat) {
  Harness harness(into("", "audio/x-raw,channels=1"), backend(), audioCaps(8000, 1, "S16LE"));
  harness.push({0.25});
  harness.setCaps(audioCaps(8000, 2, "S16LE"));
  EXPECT_EQ(harness.runWhole({0.25, 0.75}), Signal({0.25, 0.5}));
}

TEST_P(ChannelElements, ASquareMatrixMixesTheChannelsThatAreNotBypassed) {
  Harness harness("cudachannelmix matrix=\"0,2;1,1\" bypass-channels=1", backend(),
                  audioCaps(8000, 3));
  EXPECT_EQ(harness.runWhole({1, 5, 3}), Signal({6, 5, 4}));
}

TEST_P(ChannelElements, AResetReachesTheOutputsThatHearTheChannel) {
  const auto resetsBehind = [&](const std::string& description) {
    Harness harness(description, backend(), audioCaps(8000, 3));
    harness.push(noise(30));
    harness.send(gst::makeResetChannelEvent(1));
    std::vector<int> channels;
    for (const auto& event : harness.pullEvents(GST_EVENT_CUSTOM_DOWNSTREAM)) {
      channels.push_back(
          gst::CapsFields(gst_event_get_structure(event.get())).integer(gst::kResetChannelField));
    }
    return channels;
  };
  EXPECT_THAT(resetsBehind("cudachannelmix select=1,2,0,1"), ElementsAre(0, 3));
  EXPECT_THAT(resetsBehind("cudachannelmix select=2"), ElementsAre());
  EXPECT_THAT(resetsBehind("cudachannelmix matrix=\"1,0,1;1,1,0\""), ElementsAre(1));
  EXPECT_THAT(resetsBehind("cudareference"), ElementsAre(1));
}

TEST_P(ChannelElements, TheReferenceTakesGroupsAndGivesIntegers) {
  Harness harness("cudareference groups=\"0-2; 3,5-6\" bypass-channels=6 output-format=s16le",
                  backend(), audioCaps(8000, 7, "S16LE"));
  EXPECT_EQ(harness.runWhole({0.5, 0.25, -0.5, 0.5, 0.75, 0.25, -1}),
            Signal({0.25, 0, -0.75, 0.125, 0.75, -0.125, -1}));
  EXPECT_EQ(harness.outputFormat().stream.type, SampleType::S16);
}

TEST_P(ChannelElements, BadSettingsAreErrorsThatNameThem) {
  for (const auto& [description, cause] : std::vector<std::pair<std::string, std::string>>{
           {"cudachannelmix select=3", "select=3"},
           {"cudachannelmix select=a", "select: \"a\""},
           {"cudachannelmix select=0-65535,0", "more than 65536"},
           {"cudachannelmix select=0 matrix=1,1,1", "both set"},
           {"cudachannelmix matrix=1,1", "is 1 x 2, but a stream of 3 channels"},
           {"cudachannelmix matrix=\"1;1;1\"", "is 3 x 1"},
           {"cudachannelmix matrix=1,1,1 bypass-channels=0", "needs 2 x 2"},
           {"cudachannelmix location=/no/such/file", "/no/such/file"},
           {into("", "audio/x-raw,channels=2"), "set select or matrix"},
           {"cudastft output=power ! cudachannelmix matrix=1,1,1", "output=complex"},
           {"cudareference groups=\"0-1;1-2\"", "two groups"},
           {"cudareference bypass-channels=3", "bypass-channels=3"}}) {
    Harness harness(description, backend(), audioCaps(8000, 3));
    if (harness.started()) harness.push(noise(6000));
    EXPECT_THAT(harness.errors(), HasSubstr(cause)) << description;
  }
}

CUDADSP_TEST_ON(ChannelElements, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::channels_test
