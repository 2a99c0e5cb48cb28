// How samples are stored on their way in and out.
#include <gmock/gmock.h>

#include "tests/support/backends.h"
#include "tests/support/harness.h"

namespace cudadsp::test::formats_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr int kRate = 1000;

class Formats : public BackendTest {};

// Each is the sample -0.25 + 2^-15 and then 0.5, as caps of that format store them.
const std::vector<std::pair<std::string, std::vector<std::uint8_t>>> kStored{
    {"S16BE", {0xe0, 0x01, 0x40, 0}},
    {"S24BE", {0xe0, 0x01, 0, 0x40, 0, 0}},
    {"S24_32LE", {0, 0x01, 0xe0, 0xff, 0, 0, 0x40, 0}},
    {"S24_32BE", {0xff, 0xe0, 0x01, 0, 0, 0x40, 0, 0}},
    {"S32BE", {0xe0, 0x01, 0, 0, 0x40, 0, 0, 0}},
    {"F32BE", {0xbe, 0x7f, 0xf8, 0, 0x3f, 0, 0, 0}},
    {"F64BE", {0xbf, 0xcf, 0xff, 0, 0, 0, 0, 0, 0x3f, 0xe0, 0, 0, 0, 0, 0, 0}},
};

TEST_P(Formats, EveryPackingGoesInAndComesOutWhereDownstreamTakesNothingElse) {
  const Signal samples{-0.25 + 0x1p-15, 0.5};
  for (const auto& [format, stored] : kStored) {
    SCOPED_TRACE(format);
    const std::span bytes = std::as_bytes(std::span(stored));
    const Harness reader("cudasosfilter", backend(), audioCaps(kRate, 2, format));
    ASSERT_EQ(reader.push(makeBuffer({bytes.begin(), bytes.begin() + 3})), GST_FLOW_OK);
    ASSERT_EQ(reader.push(makeBuffer({bytes.begin() + 3, bytes.end()})), GST_FLOW_OK);
    EXPECT_EQ(reader.pull(), samples);

    const Harness parser("rawiqparse", backend(), audioCaps(kRate, 2, format));
    ASSERT_EQ(parser.push(makeBuffer({bytes.begin(), bytes.end()})), GST_FLOW_OK);
    EXPECT_EQ(parser.pull(), samples);

    Harness writer(
        concat("cudasosfilter ! capsfilter caps=audio/x-raw,layout=non-interleaved,format=",
               format),
        backend(), audioCaps(kRate, 2));
    ASSERT_EQ(writer.push(samples), GST_FLOW_OK) << writer.errors();
    EXPECT_EQ(bytesOf(writer.pullBuffers().at(0).get()), Bytes(bytes.begin(), bytes.end()));
  }
}

TEST_P(Formats, AnInverseAndADemodulatorGiveIntegers) {
  Harness inverse("cudastft fft-size=16 ! cudaistft output-format=s8", backend(), audioCaps(kRate));
  EXPECT_THAT(inverse.runWhole(Signal(40, 0.251)), testing::Each(0.25));
  Harness demodulator("cudademod mode=am output-format=s16le", backend(), iqCaps(kRate));
  EXPECT_THAT(demodulator.runWhole({0.3, 0.4, 3, 4}), ElementsAre(0.5, 1 - 0x1p-15));
  EXPECT_EQ(demodulator.stat("cudademod", "clipped"), 1);
  EXPECT_THAT(errorFrom("cudademod output-format=cs8", backend(), iqCaps(kRate)),
              HasSubstr("audio takes"));
}

CUDADSP_TEST_ON(Formats, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::formats_test
