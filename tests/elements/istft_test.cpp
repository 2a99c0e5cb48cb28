#include <cmath>

#include "tests/support/backends.h"
#include "tests/support/harness.h"

namespace cudadsp::test::istft_test {
namespace {

constexpr const char* kPlainCaps =
    "application/x-spectrum,format=CF32LE,channels=1,bins=513,rate=8000,fft-size=1024,hop=256";

class IstftElementTest : public BackendTest {};

TEST_P(IstftElementTest, TheRoundTripKeepsEverySampleInItsPlace) {
  for (const int samples : {10001, 1023, 1}) {
    for (const Cuts& cuts : {Cuts{}, randomCuts(samples, 3000)}) {
      Harness harness("cudastft fft-size=1024 hop=256 ! cudaistft", backend(), audioCaps(8000));
      const Signal input = noise(samples);
      EXPECT_LT(relativeError(harness.runWhole(input, cuts), input), 2e-6) << samples;
      EXPECT_EQ(harness.warnings(), "");
    }
  }
}

TEST_P(IstftElementTest, EachRunKeepsItsLengthAndTimes) {
  Harness harness("cudastft fft-size=400 hop=100 ! cudaistft", backend(), iqCaps(1000, 2));
  for (const GstClockTime start : {5 * GST_SECOND, 1 * GST_SECOND}) {
    harness.seek(start);
    EXPECT_EQ(harness.push(noise(4L * 1234), {500}), GST_FLOW_OK);
    harness.endStream();
    GstClockTime next = start;
    for (const auto& buffer : harness.pullBuffers()) {
      EXPECT_EQ(buffer->pts, next);
      next += buffer->duration;
    }
    EXPECT_EQ(next, start + 1234 * GST_MSECOND);
  }
}

TEST_P(IstftElementTest, WithoutCentringTheOutputIsFiniteAndExactInside) {
  Harness harness("cudastft fft-size=1024 hop=256 center=false ! cudaistft", backend(),
                  audioCaps(8000));
  const Signal input = noise(5000);
  const Signal output = harness.runWhole(input, {999});
  ASSERT_EQ(output.size(), input.size());
  EXPECT_TRUE(std::isfinite(norm(output)));
  const auto inside = [](const Signal& all) { return Signal(&all[256], &all[4864 - 256]); };
  EXPECT_LT(relativeError(inside(output), inside(input)), 2e-6);
  EXPECT_EQ(Signal(output.begin() + 4864, output.end()), Signal(136));
  EXPECT_NE(harness.warnings().find("136 samples at the end"), std::string::npos);
}

TEST_P(IstftElementTest, ASignalShorterThanAnUncentredFrameComesBackAsZerosWithAWarning) {
  Harness harness("cudastft center=false ! cudaistft", backend(), audioCaps(8000));
  EXPECT_EQ(harness.runWhole(noise(100)), Signal(100));
  EXPECT_NE(harness.warnings().find("100 samples"), std::string::npos);
}

TEST_P(IstftElementTest, AWindowAndHopThatLoseSamplesAreAnError) {
  const std::string error = errorFrom("cudastft fft-size=1024 hop=1024 center=false ! cudaistft",
                                      backend(), audioCaps(8000));
  EXPECT_NE(error.find("hop=1024 with window=hann"), std::string::npos) << error;
}

TEST_P(IstftElementTest, WithoutALengthTheOutputIsAsLongAsTorchs) {
  Harness harness("cudaistft", backend(), kPlainCaps);
  EXPECT_EQ(harness.runWhole(noise(10L * 1026), {3}).size(), 9 * 256);
  EXPECT_EQ(harness.latency(), 64 * GST_MSECOND);
}

TEST_P(IstftElementTest, ItAlsoInvertsTheBlocksOfCudafft) {
  Harness harness("cudafft size=256 norm=ortho ! cudaistft", backend(), audioCaps(8000, 2));
  const Signal input = noise(2000);
  EXPECT_LT(relativeError(harness.runWhole(input, {300}), input), 2e-6);
}

CUDADSP_TEST_ON(IstftElementTest, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::istft_test
