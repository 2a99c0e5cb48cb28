// Both sources, under random seeks through a file of more than 2^32 samples.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "tests/support/backends.h"
#include "tests/support/playback.h"
#include "tests/support/signals.h"

namespace cudadsp::test::long_recordings_test {
namespace {

constexpr gint64 kFrames = (gint64{1} << 32) + 5000;
constexpr gint64 kFrameBytes = 2;
constexpr gint64 kRate = 2'400'000;
constexpr gint64 kWrittenFrames = 10000;  // at the end: the rest of the file is a hole

class LongRecordings : public testing::Test {
 protected:
  LongRecordings() {
    std::ofstream file(data_.path(), std::ios::binary);
    file.seekp((kFrames - kWrittenFrames) * kFrameBytes);
    file << written_;
  }

  void seekAtRandom(const Playback& playback) const {
    EXPECT_EQ(playback.duration(GST_FORMAT_DEFAULT), kFrames);
    std::mt19937 random(written_.size());
    for (unsigned seeks = countFrom("CUDADSP_SEQUENCES", 400) / 10; seeks > 0; --seeks) {
      const auto first = static_cast<gint64>(random() % kWrittenFrames);
      const auto count = static_cast<gint64>(1 + random() % 3000);
      const gint64 start = kFrames - kWrittenFrames + first;
      // One seek cuts into the preroll of another.
      gst_element_seek_simple(playback.pipeline(), GST_FORMAT_DEFAULT, GST_SEEK_FLAG_FLUSH,
                              kFrames - kWrittenFrames + count);
      ASSERT_TRUE(playback.seek(start, start + count, GST_FORMAT_DEFAULT));
      const auto pieces = playback.play();
      ASSERT_TRUE(joined(pieces) == written_.substr(first * kFrameBytes, count * kFrameBytes));
      ASSERT_EQ(pieces.at(0).time, gst_util_uint64_scale(start, GST_SECOND, kRate));
    }
    EXPECT_EQ(playback.message(GST_MESSAGE_ERROR), "");
  }

  const std::string written_ = randomBytes(kWrittenFrames * kFrameBytes);
  const TemporaryFile data_{"", ".bin"};
};

TEST_F(LongRecordings, RawIqParsePlaysWhatIsAskedFor) {
  seekAtRandom(Playback(
      concat("filesrc location=", data_.path(), " ! rawiqparse format=cs8 sample-rate=", kRate)));
}

TEST_F(LongRecordings, SoDoesSigmfSrcThroughManyRetunings) {
  std::string captures = R"({"core:sample_start": 0})";
  for (gint64 start = kFrames - kWrittenFrames; start < kFrames; start += 100) {
    captures += concat(R"(, {"core:sample_start": )", start, R"(, "core:frequency": )", start, "}");
  }
  const TemporaryFile metadata(
      concat(R"({"global": {"core:datatype": "ci8", "core:sample_rate": )", kRate,
             R"(, "core:dataset": ")", std::filesystem::path(data_.path()).filename().string(),
             R"("}, "captures": [)", captures, "]}"),
      ".sigmf-meta");
  seekAtRandom(Playback(concat("sigmfsrc location=", metadata.path(), " ! queue")));
}

}  // namespace
}  // namespace cudadsp::test::long_recordings_test
