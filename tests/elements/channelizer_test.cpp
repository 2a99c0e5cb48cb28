#include <gmock/gmock.h>

#include "tests/support/backends.h"
#include "tests/support/harness.h"

namespace cudadsp::test::channelizer_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class ChannelizerElementTest : public BackendTest {};

TEST_P(ChannelizerElementTest, TheCapsCarryTheChannelsAndTheirRate) {
  Harness harness("cudachannelizer", backend(), iqCaps(1000, 1, "CU8") + ",center-frequency=433e6");
  ASSERT_EQ(harness.push(noise(2 * 161)), GST_FLOW_OK);
  EXPECT_EQ(harness.pull().size(), 11 * 16 * 2);
  EXPECT_EQ(harness.latency(), 0);
  StreamFormat expected{StreamKind::Iq, SampleType::F32, 16, 62.5, 433e6};
  expected.channelSpacing = 62.5;
  EXPECT_EQ(harness.outputFormat().stream, expected);
}

TEST_P(ChannelizerElementTest, AGivenPrototypeReplacesTheDesign) {
  const TemporaryFile file("1\n2\n");
  for (const std::string& source : {std::string("taps=1,2"), "location=" + file.path()}) {
    Harness harness("cudachannelizer channels=2 " + source, backend(), iqCaps(1000));
    EXPECT_THAT(harness.runWhole({1, 0, 0, 3}), ElementsAre(1, 0, 1, 0, 0, 6, 0, -6));
  }
}

TEST_P(ChannelizerElementTest, HundredsOfChannelsStayOnTheDeviceUntilTheyAreAudio) {
  Harness harness(
      "cudachannelizer channels=256 ! cudasosfilter type=lowpass cutoff=4000 ! cudademod",
      backend(), iqCaps(3'200'000, 1, "CS8"));
  const Signal input = noise(2 * 256 * 600);
  const Signal audio = harness.runWhole(input);
  EXPECT_EQ(audio.size(), 256 * 612);
  EXPECT_EQ(harness.stat("cudachannelizer", "bytes-uploaded"), onCuda() ? input.size() : 0);
  EXPECT_EQ(harness.stat("cudachannelizer", "bytes-downloaded"), 0);
  EXPECT_EQ(harness.stat("cudasosfilter", "bytes-uploaded"), 0);
  EXPECT_EQ(harness.stat("cudasosfilter", "bytes-downloaded"), 0);
  EXPECT_EQ(harness.stat("cudademod", "bytes-uploaded"), 0);
  EXPECT_EQ(harness.stat("cudademod", "bytes-downloaded"), onCuda() ? 4 * audio.size() : 0);
}

TEST_P(ChannelizerElementTest, BadSettingsAreErrorsThatNameThem) {
  EXPECT_THAT(errorFrom("cudachannelizer channels=0", backend(), iqCaps(1000)),
              HasSubstr("channels=0"));
  EXPECT_THAT(errorFrom("cudachannelizer taps=1 location=a", backend(), iqCaps(1000)),
              HasSubstr("one source"));
  EXPECT_THAT(errorFrom("cudachannelizer", backend(), iqCaps(1000, 2)), HasSubstr("channels=2"));
}

CUDADSP_TEST_ON(ChannelizerElementTest, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::channelizer_test
