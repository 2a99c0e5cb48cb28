#include <gmock/gmock.h>

#include "plugins/base/timeline.h"
#include "tests/support/harness.h"

namespace cudadsp::test::caps_test {
namespace {

using testing::HasSubstr;

StoredFormat parse(const std::string& text) {
  return gst::parseCaps(Owned<GstCaps>(gst_caps_from_string(text.c_str())).get());
}

std::string refusal(const std::string& text) {
  return errorOf([&] { parse(text); });
}

std::string spectrumCaps(const std::string& more) {
  return "application/x-spectrum,format=CF32LE,channels=2,bins=5,rate=8000,fft-size=8,hop=2" + more;
}

TEST(Caps, ASpectrumNeedsOnlyItsSizes) {
  const SpectrumFormat spectrum = parse(spectrumCaps("")).stream.spectrum;
  EXPECT_EQ(spectrum, (SpectrumFormat{.bins = 5, .fftSize = 8, .hop = 2}));
}

TEST(Caps, EverySettingOfASpectrumSurvivesAsText) {
  StoredFormat format = parse(spectrumCaps(",center-frequency=2.4e9"));
  format.stream.rate = 1234.5;
  format.stream.channelMask = 3;
  SpectrumFormat& spectrum = format.stream.spectrum;
  spectrum = {.bins = 5,
              .fftSize = 8,
              .hop = 3,
              .iqSignal = true,
              .output = SpectrumOutput::Db,
              .shift = true,
              .window = {.kind = WindowKind::Kaiser, .length = 6, .kaiserBeta = 3.25},
              .center = false,
              .norm = FftNorm::Ortho,
              .shape = {2, 4},
              .axes = {1},
              .average = 7,
              .mel = MelAxis{20, 600, MelScale::Htk, MelNorm::None}};
  EXPECT_EQ(parse(gst::toString(gst::makeCaps(format).get())), format);
  spectrum.window = {.values = {0.1, 1.0 / 3, 1}};
  EXPECT_EQ(parse(gst::toString(gst::makeCaps(format).get())), format);
}

TEST(Caps, AWholeRateGoesOutAsAnInt) {
  const auto caps = gst::makeCaps(parse("application/x-iq,format=CU8,rate=2.4e6,channels=1"));
  EXPECT_THAT(gst::toString(caps.get()), HasSubstr("rate=(int)2400000"));
}

TEST(Caps, AudioAboveTwoChannelsAlwaysHasAMask) {
  EXPECT_EQ(gst::parseCaps(gst::makeCaps(parse(audioCaps(8000, 3))).get()).stream.channelMask, 0);
}

TEST(Caps, WhatIsWrongIsNamed) {
  EXPECT_THAT(refusal(iqCaps(1000) + ",center-frequency=2400000000"), HasSubstr("write 2.4e9"));
  EXPECT_THAT(refusal(iqCaps(0)), HasSubstr("rate=0"));
  EXPECT_THAT(refusal(iqCaps(1000, 65537)), HasSubstr("channels=65537"));
  EXPECT_THAT(refusal("application/x-iq,format=CU8"), HasSubstr("need the field rate"));
  EXPECT_THAT(refusal(spectrumCaps(",window=han")), HasSubstr("window=han: must be one of hann"));
  EXPECT_THAT(refusal(spectrumCaps(",output=power")), HasSubstr("needs the format F32LE"));
  EXPECT_THAT(refusal(spectrumCaps(",center=maybe")), HasSubstr("true or false"));
  EXPECT_THAT(refusal(spectrumCaps(",shape=3x3")), HasSubstr("holds 9 samples"));
  EXPECT_THAT(refusal(spectrumCaps(",shape=2x")), HasSubstr("whole numbers"));
}

TEST(Timeline, TimesAreExactFarIntoAStream) {
  StreamFormat format{.kind = StreamKind::Iq, .rate = 44100};
  EXPECT_EQ(gst::durationOf(44100 * 100'000'000LL + 1, format), 100'000'000 * GST_SECOND + 22675);
  format.rate = 2.5;
  EXPECT_EQ(gst::durationOf(5'000'000'000, format), 2'000'000'000 * GST_SECOND);
  EXPECT_EQ(gst::framesIn(2 * GST_SECOND, format), 5);
}

}  // namespace
}  // namespace cudadsp::test::caps_test
