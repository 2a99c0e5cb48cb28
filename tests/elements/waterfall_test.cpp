#include <gmock/gmock.h>

#include "plugins/common/retune_event.h"
#include "tests/support/backends.h"
#include "tests/support/harness.h"
#include "tests/support/pictures.h"

namespace cudadsp::test::waterfall_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr GstClockTime kPictureTime = GST_SECOND / 25;

// Two bins, 25 times a second unless `hop` says otherwise.
std::string spectrumCaps(const std::string& more = "", int hop = 40000) {
  return concat("application/x-spectrum,format=F32LE,channels=1,bins=2,fft-size=2,rate=1000000,",
                "signal=iq,shift=true,output=dbfs,hop=", hop, more);
}

Signal frames(const Shades& shades) {
  Signal signal;
  for (const int shade : shades) signal.insert(signal.end(), 2, dbOfShade(shade));
  return signal;
}

class WaterfallElementTest : public BackendTest {
 protected:
  static Harness plain(const std::string& properties, const std::string& caps = spectrumCaps()) {
    return {concat("cudawaterfall axes=false colormap=gray min-db=-256 max-db=0 ", properties,
                   " ! capsfilter caps=video/x-raw,width=2,height=4,framerate=25/1"),
            backend(), caps};
  }

  // The left column of each picture, from the top.
  static std::vector<Shades> columns(const Harness& harness) {
    std::vector<Shades> columns;
    for (const auto& buffer : harness.pullBuffers()) {
      const VideoFormat video = harness.outputFormat().stream.video;
      const Signal pixels = decode(bytesOf(buffer.get()), SampleType::S32);
      columns.push_back(columnOf(picturesIn(pixels, video.width, video.height).at(0), 0));
    }
    return columns;
  }

  static void pushAfterBreak(Harness& harness, const Shades& shades, GstClockTime time) {
    auto buffer = makeBuffer(encode(frames(shades), SampleType::F32), time);
    GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_DISCONT);
    ASSERT_EQ(harness.push(std::move(buffer)), GST_FLOW_OK);
  }

  static VideoFormat negotiated(const std::string& description, const std::string& caps) {
    return Harness(description, backend(), caps).outputFormat().stream.video;
  }
};

TEST_P(WaterfallElementTest, WhatDownstreamLeavesOpenSuitsTheInput) {
  EXPECT_EQ(negotiated("cudawaterfall", spectrumCaps("", 10)), (VideoFormat{1280, 720, 25, 1}));
  EXPECT_EQ(negotiated("cudawaterfall", spectrumCaps("", 400000)), (VideoFormat{1280, 720, 5, 2}));
  EXPECT_EQ(negotiated("cudawaterfall mode=whole ! capsfilter caps=video/x-raw,width=640",
                       spectrumCaps()),
            (VideoFormat{640, 360, 0, 1}));
}

TEST_P(WaterfallElementTest, EachPictureIsABufferWithItsOwnTime) {
  for (const int hop : {10000, 40000, 120000}) {
    Harness harness = plain("", spectrumCaps("", hop));
    harness.push(frames(Shades(240000 / hop, 9)));
    const auto buffers = harness.pullBuffers();
    ASSERT_EQ(buffers.size(), 6);
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      EXPECT_EQ(gst_buffer_get_size(buffers[i].get()), 2 * 4 * 4);
      EXPECT_EQ(buffers[i]->pts, i * kPictureTime);
      EXPECT_EQ(buffers[i]->duration, kPictureTime);
    }
    EXPECT_GE(harness.latency(), kPictureTime);
  }
}

TEST_P(WaterfallElementTest, LatePicturesAreDroppedButNotTheirRows) {
  Harness harness = plain("");
  harness.push(frames({1}));
  gst_harness_push_upstream_event(
      harness.raw(), gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 2, 3 * kPictureTime, 0));
  harness.push(frames({2, 3, 4}));
  EXPECT_THAT(columns(harness), ElementsAre(Shades{1, 0, 0, 0}, Shades{4, 3, 2, 1}));
  EXPECT_EQ(harness.messages(GST_MESSAGE_QOS).size(), 2);

  harness.seek(0);
  harness.push(frames({5}));
  EXPECT_THAT(columns(harness), ElementsAre(Shades{5, 0, 0, 0}));
}

TEST_P(WaterfallElementTest, ANewSizeFromDownstreamKeepsWhatWasDrawn) {
  for (const bool whole : {false, true}) {
    Harness harness = plain(whole ? "mode=whole" : "");
    harness.push(frames({1, 2}));
    EXPECT_EQ(columns(harness).size(), whole ? 0 : 2);
    harness.set("capsfilter", "caps", "video/x-raw,width=1,height=3");
    harness.push(frames({3}));
    harness.endStream();
    EXPECT_THAT(columns(harness), ElementsAre(whole ? Shades{1, 2, 3} : Shades{3, 2, 1}));
  }
}

TEST_P(WaterfallElementTest, ANewSizeInMidPictureLeavesNoEmptyRow) {
  Harness harness = plain("scroll-step=2", spectrumCaps("", 20000));
  harness.push(frames({1}));
  harness.set("capsfilter", "caps", "video/x-raw,width=1,height=3");
  harness.push(frames({2, 3}));
  EXPECT_THAT(columns(harness), ElementsAre(Shades{3, 2, 1}));
}

TEST_P(WaterfallElementTest, ScrollingGoesOnAfterABreak) {
  Harness harness = plain("");
  harness.push(frames({1}));
  pushAfterBreak(harness, {2}, GST_SECOND / 25);
  EXPECT_THAT(columns(harness), ElementsAre(Shades{1, 0, 0, 0}, Shades{2, 1, 0, 0}));
}

TEST_P(WaterfallElementTest, AWholePictureSpansBreaksAndLeavesMissingTimeDark) {
  Harness harness = plain("mode=whole");
  harness.push(frames({1}));
  harness.setCaps(spectrumCaps(",center-frequency=1e8"));
  harness.push(frames({2}));
  pushAfterBreak(harness, {4}, 3 * kPictureTime);
  EXPECT_THAT(columns(harness), IsEmpty());
  harness.endStream();
  EXPECT_THAT(columns(harness), ElementsAre(Shades{1, 2, 0, 4}));
}

TEST_P(WaterfallElementTest, AWholePictureLastsFromTheSeekToTheEnd) {
  Harness harness = plain("mode=whole");
  harness.push(frames({200}));
  harness.seek(5 * GST_SECOND);
  harness.push(frames(Shades(50, 3)));
  harness.endStream();
  const auto buffers = harness.pullBuffers();
  ASSERT_EQ(buffers.size(), 1);
  EXPECT_EQ(buffers[0]->pts, 5 * GST_SECOND);
  EXPECT_EQ(buffers[0]->duration, 2 * GST_SECOND);
  EXPECT_EQ(bytesOf(buffers[0].get())[0], std::byte{3});
  EXPECT_EQ(harness.pullEvents(GST_EVENT_GAP).size(), 1);
}

TEST_P(WaterfallElementTest, NewLevelsRecolourOldRowsAndWrongOnesOnlyWarn) {
  Harness harness = plain("");
  harness.push(frames({200}));
  harness.set("cudawaterfall", "min-db", "-128");
  harness.push(frames({100}));
  harness.set("cudawaterfall", "max-db", "-130");
  harness.push(frames({100}));
  EXPECT_EQ(columns(harness).back(), (Shades{0, 0, 145, 0}));
  EXPECT_THAT(harness.warnings(), HasSubstr("min-db=-128: must be below max-db=-130"));
}

TEST_P(WaterfallElementTest, LabelsFollowARetuneAndOutlastARestart) {
  const auto lastPicture = [](const std::string& centre, std::optional<double> retuned) {
    Harness harness("cudawaterfall ! capsfilter caps=video/x-raw,width=320,height=120", backend(),
                    spectrumCaps(",center-frequency=" + centre));
    harness.push(frames({200}));
    if (retuned) harness.send(gst::makeRetuneEvent(0, retuned).release());
    harness.set("cudawaterfall", "title", "<b>R&D\xff");
    harness.push(frames({200}));
    return bytesOf(harness.pullBuffers().back().get());
  };
  const Bytes retuned = lastPicture("100e6", 433e6);
  EXPECT_TRUE(retuned == lastPicture("433e6", std::nullopt));
  EXPECT_FALSE(retuned == lastPicture("100e6", std::nullopt));
}

TEST_P(WaterfallElementTest, ARetunedReceiverKeepsItsLabelsWhenAnotherChannelIsChosen) {
  const auto lastPicture = [](const std::string& second, bool retunes) {
    Harness harness(
        "cudawaterfall ! capsfilter caps=video/x-raw,width=320,height=120", backend(),
        spectrumCaps(",channels=2,center-frequency=1e8,channel-frequencies=<99e6," + second + ">"));
    harness.push(Signal(4, -20));
    if (retunes) harness.send(gst::makeRetuneEvent(std::vector{99e6, 103e6}, 1e8).release());
    harness.set("cudawaterfall", "channel", "1");
    harness.push(Signal(4, -20));
    return bytesOf(harness.pullBuffers().back().get());
  };
  EXPECT_TRUE(lastPicture("101e6", true) == lastPicture("103e6", false));
  EXPECT_FALSE(lastPicture("101e6", true) == lastPicture("101e6", false));
}

TEST_P(WaterfallElementTest, AFilterBanksChannelIsLabelledWithItsOwnFrequency) {
  const auto picture = [](int channel, const std::string& frequencies) {
    Harness harness(concat("cudawaterfall channel=", channel,
                           " ! capsfilter caps=video/x-raw,width=320,height=120"),
                    backend(), spectrumCaps(",channels=4,center-frequency=" + frequencies));
    return harness.runWhole(Signal(8, -20));
  };
  EXPECT_TRUE(picture(1, "100e6,channel-spacing=1e6") == picture(1, "101e6"));
  EXPECT_TRUE(picture(3, "100e6,channel-spacing=1e6") == picture(3, "99e6"));
}

TEST_P(WaterfallElementTest, WrongSettingsAreErrors) {
  EXPECT_THAT(errorFrom("cudawaterfall channel=1", backend(), spectrumCaps()),
              HasSubstr("channel=1: must be from 0 to 0"));
  EXPECT_THAT(errorFrom("cudawaterfall min-db=0 max-db=-10", backend(), spectrumCaps()),
              HasSubstr("min-db=0: must be below max-db=-10"));
}

CUDADSP_TEST_ON(WaterfallElementTest, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::waterfall_test
