#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "plugins/common/end_run_event.h"
#include "tests/support/playback.h"
#include "tests/support/signals.h"

namespace cudadsp::test::sigmfsrc_test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr gint64 kSecond = GST_SECOND;
constexpr const char* kTenHertz = R"("core:datatype": "ci8", "core:sample_rate": 10)";

std::string metadata(const std::string& global, const std::string& captures = "",
                     const std::string& annotations = "") {
  return concat(R"({"global": {)", global, R"(}, "captures": [)", captures,
                R"(], "annotations": [)", annotations, "]}");
}

class Recording {
 public:
  Recording(const std::string& metadata, const std::string& data) : meta_(metadata, ".sigmf-meta") {
    std::ofstream(dataPath()) << data;
  }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { std::filesystem::remove(dataPath()); }

  [[nodiscard]] std::filesystem::path dataPath() const {
    return std::filesystem::path(meta_.path()).replace_extension(".sigmf-data");
  }
  [[nodiscard]] Playback open(const std::string& settings = "") const {
    return Playback(concat("sigmfsrc location=", meta_.path(), " ", settings));
  }

 private:
  TemporaryFile meta_;
};

TEST(SigmfSrc, AFractionalRateGivesExactCapsAndTimes) {
  const std::string data = randomBytes(200'000);
  const Recording recording(metadata(R"("core:datatype": "cu8", "core:sample_rate": 12.5)",
                                     R"({"core:sample_start": 0, "core:frequency": 2400000000})"),
                            data);
  const Playback playback = recording.open();
  EXPECT_EQ(playback.duration(), 8000 * kSecond);
  EXPECT_EQ(playback.duration(GST_FORMAT_DEFAULT), 100'000);
  const auto pieces = playback.play();
  EXPECT_TRUE(joined(pieces) == data);
  EXPECT_THAT(pieces.at(0).caps, HasSubstr("rate=(double)12.5"));
  EXPECT_THAT(pieces.at(0).caps, HasSubstr("center-frequency=(double)2400000000"));
  EXPECT_EQ(pieces.at(1).time, pieces.at(0).bytes.size() / 2 * 80 * GST_MSECOND);
}

TEST(SigmfSrc, CapturesSkipTheirHeadersAndBringTheirFrequency) {
  const Recording recording(
      metadata(concat(kTenHertz, R"(, "core:trailing_bytes": 3, "core:offset": 500)"),
               R"({"core:sample_start": 500, "core:frequency": 100, "core:header_bytes": 1},
                  {"core:sample_start": 502, "core:frequency": 100, "core:header_bytes": 2},
                  {"core:sample_start": 503, "core:frequency": 100, "core:global_index": 900},
                  {"core:sample_start": 504, "core:frequency": 200},
                  {"core:sample_start": 506})"),
      "#aAbB##cCdDeEfFgG###");
  const Playback playback = recording.open();
  EXPECT_EQ(playback.duration(), 7 * kSecond / 10);
  const auto pieces = playback.play();
  EXPECT_EQ(joined(pieces), "aAbBcCdDeEfFgG");
  ASSERT_EQ(pieces.size(), 5);
  EXPECT_FALSE(pieces[1].discont);
  EXPECT_TRUE(pieces[2].discont);
  EXPECT_THAT(pieces[2].caps, HasSubstr("center-frequency=(double)100"));
  EXPECT_THAT(pieces[3].caps, HasSubstr("center-frequency=(double)200"));
  EXPECT_THAT(pieces[4].caps, Not(HasSubstr("center-frequency")));

  ASSERT_TRUE(playback.seek(kSecond / 10, kSecond / 2));
  const auto sought = playback.play();
  EXPECT_EQ(joined(sought), "bBcCdDeE");
  EXPECT_EQ(sought.at(0).time, GST_SECOND / 10);
  EXPECT_THAT(sought.at(0).caps, HasSubstr("center-frequency=(double)100"));
  ASSERT_TRUE(playback.seek(5, -1, GST_FORMAT_DEFAULT));
  EXPECT_EQ(joined(playback.play()), "fFgG");
  ASSERT_TRUE(playback.seek(kSecond));
  EXPECT_EQ(joined(playback.play()), "");
  EXPECT_FALSE(playback.seek(0, kSecond, GST_FORMAT_TIME, -1));
}

TEST(SigmfSrc, ACapturesOwnRateGivesItsCapsAndTimes) {
  const Recording recording(metadata(kTenHertz, R"({"core:sample_start": 0},
      {"core:sample_start": 2, "sdrangel:sample_rate": 2}, {"core:sample_start": 4})"),
                            "aAbBcCdDeE");
  const Playback playback = recording.open();
  EXPECT_EQ(playback.duration(), 13 * kSecond / 10);
  EXPECT_EQ(playback.duration(GST_FORMAT_DEFAULT), 5);
  const auto pieces = playback.play();
  ASSERT_EQ(pieces.size(), 3);
  EXPECT_THAT(pieces[1].caps, HasSubstr("rate=(int)2"));
  EXPECT_EQ(pieces[1].duration, GST_SECOND);
  EXPECT_THAT(pieces[2].caps, HasSubstr("rate=(int)10"));
  EXPECT_EQ(pieces[2].time, 1200 * GST_MSECOND);
  ASSERT_TRUE(playback.seek(7 * kSecond / 10));
  EXPECT_EQ(joined(playback.play()), "dDeE");
  EXPECT_EQ(recording.open("sample-rate=5").duration(), kSecond);
}

TEST(SigmfSrc, ARunEndsBetweenCapturesUnlessTheirSamplesFollowOn) {
  const Recording recording(metadata(kTenHertz, R"(
      {"core:sample_start": 0, "core:global_index": 50},
      {"core:sample_start": 1, "core:global_index": 51},
      {"core:sample_start": 2, "core:global_index": 90},
      {"core:sample_start": 3, "core:datetime": "2025-01-08T11:32:39Z"},
      {"core:sample_start": 4, "core:header_bytes": 1},
      {"core:sample_start": 5, "core:header_bytes": 1, "core:frequency": 7})"),
                            "aAbBcCdD#eE#fF");
  const Playback playback = recording.open("name=source");
  const gst::Owned<GstElement> source(gst_bin_get_by_name(GST_BIN(playback.pipeline()), "source"));
  std::string seen;
  const auto note = [](GstPad*, GstPadProbeInfo* info, gpointer text) {
    if (GST_IS_BUFFER(info->data)) {
      *static_cast<std::string*>(text) += '.';
    } else if (gst_event_has_name(GST_EVENT(info->data), gst::kEndRunEvent) != FALSE) {
      *static_cast<std::string*>(text) += '|';
    }
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(GST_PAD(source->srcpads->data), GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, note, &seen,
                    nullptr);
  ASSERT_TRUE(playback.seek(0));
  EXPECT_EQ(joined(playback.play()), "aAbBcCdDeEfF");
  EXPECT_EQ(seen, "..|.|..|.");
}

TEST(SigmfSrc, ACutLastSampleIsLeftOutWithAWarning) {
  const Recording recording(metadata(R"("core:datatype": "ci16", "core:sample_rate": 10)"),
                            "abcdef");
  const Playback playback = recording.open();
  const auto pieces = playback.play();
  EXPECT_EQ(joined(pieces), "abcd");
  EXPECT_THAT(pieces.at(0).caps, HasSubstr("CS16LE"));
  EXPECT_THAT(playback.message(GST_MESSAGE_WARNING), HasSubstr("ends 2 bytes into a sample of 4"));
}

TEST(SigmfSrc, AnErrorIsPostedOnce) {
  const Recording altered(metadata(concat(kTenHertz, R"(, "core:sha512": "00")")), "ab");
  for (const Playback& playback : {Recording("{}", "ab").open(), altered.open()}) {
    EXPECT_THAT(playback.message(GST_MESSAGE_ERROR), HasSubstr(".sigmf-"));
    EXPECT_THAT(playback.message(GST_MESSAGE_ERROR), Not(HasSubstr(".sigmf-")));
  }
}

TEST(SigmfSrc, TheDataMayHaveAnotherNameAndTheRateMayComeFromAProperty) {
  const TemporaryFile data("abcd", ".bin");
  const std::string name = std::filesystem::path(data.path()).filename();
  const Recording recording(
      metadata(concat(R"("core:datatype": "ri16_le", "core:dataset": ")", name, "\"")), "");
  const auto pieces = recording.open("sample-rate=8000").play();
  EXPECT_EQ(joined(pieces), "abcd");
  EXPECT_THAT(pieces.at(0).caps, HasSubstr("audio/x-raw, format=(string)S16LE, rate=(int)8000"));
}

TEST(SigmfSrc, EitherFileOrTheirCommonNameWillDo) {
  const Recording recording("\uFEFF" + metadata(kTenHertz), "ab");
  for (const std::string location :
       {recording.dataPath(), recording.dataPath().replace_extension()}) {
    EXPECT_EQ(joined(Playback("sigmfsrc location=" + location).play()), "ab");
  }
}

TEST(SigmfSrc, MalformedMetadataIsRefusedWithItsField) {
  const auto with = [](const std::string& more) { return metadata(concat(kTenHertz, ", ", more)); };
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "is not valid JSON"},
      {"{\n\"global\": {", "line 2"},
      {std::string(1000, '['), "64 levels"},
      {"[]", "must be an object"},
      {"{}", "has no global"},
      {metadata(R"("core:sample_rate": 1)"), "global has no core:datatype"},
      {metadata(kTenHertz, R"({"sdrangel:sample_rate": -5})"), "sample_rate in captures[0] is -5"},
      {metadata(R"("core:datatype": "cf16_le")"), "core:datatype in global is \"cf16_le\""},
      {metadata(R"("core:datatype": "ci8")"), "global has no core:sample_rate"},
      {metadata(R"("core:datatype": "ci8", "core:sample_rate": "1e6")"), "must be a number"},
      {metadata(R"("core:datatype": "ci8", "core:sample_rate": -1)"),
       "sample_rate in global is -1"},
      {metadata(R"("core:datatype": "ri8", "core:sample_rate": 2.5)"), "audio needs a whole rate"},
      {with(R"("core:num_channels": 0)"), "core:num_channels in global is 0"},
      {with(R"("core:num_channels": 1.5)"), "must be a whole number"},
      {with(R"("core:dataset": "../other")"), "beside the metadata"},
      {with(R"("core:metadata_only": true)"), "no samples to play"},
      {with(R"("core:trailing_bytes": 9)"), "truncated"},
      {metadata(kTenHertz, R"({"core:sample_start": 5})"), "captures[0] is 5: that lies past"},
      {metadata(kTenHertz, R"({"core:sample_start": 18446744073709551615})"), "lies past"},
      {metadata(kTenHertz, R"({"core:sample_start": 2}, {"core:sample_start": 1})"), "ascending"},
      {metadata(kTenHertz, R"({"core:sample_start": 0, "core:header_bytes": 8})"), "no samples"},
  };
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(Recording(text, "12345678").open().message(GST_MESSAGE_ERROR), HasSubstr(cause))
        << text;
  }
}

TEST(SigmfSrc, AMissingFileIsNamed) {
  const auto errorWith = [](const std::string& settings) {
    return Playback("sigmfsrc " + settings).message(GST_MESSAGE_ERROR);
  };
  EXPECT_THAT(errorWith(""), HasSubstr("location: must name"));
  EXPECT_THAT(errorWith("location=absent"), HasSubstr("no such file, and no absent.sigmf-meta"));
  EXPECT_THAT(errorWith("location=all.sigmf"), HasSubstr("all.sigmf: cannot be read"));
  for (const char* suffix : {".sigmf", ".sigmf.gz", ".sigmf.zip", ".tar.xz"}) {
    EXPECT_THAT(errorWith("location=" + TemporaryFile("x", suffix).path()), HasSubstr("archive"));
  }
  const TemporaryFile alone(metadata(kTenHertz), ".sigmf-meta");
  EXPECT_THAT(errorWith("location=" + alone.path()), HasSubstr(".sigmf-data: cannot be read"));
}

TEST(SigmfSrc, WhatPlaysButIsDoubtfulGetsAWarning) {
  const std::string late = R"({"core:sample_start": 1, "core:sample_count": 2})";
  EXPECT_EQ(Recording(metadata(kTenHertz, "", late), "123456").open().message(GST_MESSAGE_WARNING),
            "");
  EXPECT_THAT(Recording(metadata(kTenHertz, "", late), "1234").open().message(GST_MESSAGE_WARNING),
              HasSubstr("may be truncated"));
  EXPECT_THAT(Recording(metadata(kTenHertz), "12").open("verify=true").message(GST_MESSAGE_WARNING),
              HasSubstr("verify=true has no effect"));
  const std::string needed = R"(, "core:extensions": [{"name": "x", "optional": false}])";
  EXPECT_THAT(Recording(metadata(kTenHertz + needed), "12").open().message(GST_MESSAGE_WARNING),
              HasSubstr("without the extension \"x\""));
}

}  // namespace
}  // namespace cudadsp::test::sigmfsrc_test
