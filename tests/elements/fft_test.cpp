#include "gpucore/operators/fft/plan_cache.h"
#include "gpucore/runtime/memory_pool.h"
#include "tests/support/backends.h"
#include "tests/support/harness.h"

namespace cudadsp::test::fft_test {
namespace {

constexpr const char* kFourPointCaps =
    "application/x-spectrum,format=CF32LE,channels=1,bins=3,rate=8000,fft-size=4,hop=4";

class FftElementTest : public BackendTest {};

TEST_P(FftElementTest, TheCapsDescribeTheBlocks) {
  Harness harness("cudafft shape=4x5 axes=-2 norm=ortho", backend(), audioCaps(8000, 2, "S16LE"));
  EXPECT_EQ(harness.runWhole(noise(42)).size(), 2 * 2 * 15 * 2);
  const SpectrumFormat expected{.bins = 15,
                                .fftSize = 20,
                                .hop = 20,
                                .window = {WindowKind::Rectangular},
                                .center = false,
                                .norm = FftNorm::Ortho,
                                .shape = {4, 5},
                                .axes = {0}};
  EXPECT_EQ(harness.outputFormat().stream.spectrum, expected);
}

TEST_P(FftElementTest, ABlockComesOutWithItsLastSampleAndItsFirstSamplesTime) {
  Harness harness("cudafft size=4", backend(), audioCaps(1000));
  EXPECT_EQ(harness.push(noise(9), {1}), GST_FLOW_OK);
  const auto buffers = harness.pullBuffers();
  ASSERT_EQ(buffers.size(), 2);
  EXPECT_EQ(buffers[1]->pts, 4 * GST_MSECOND);
  EXPECT_EQ(harness.latency(), 3 * GST_MSECOND);
}

TEST_P(FftElementTest, TheRoundTripReturnsTheOriginalLength) {
  for (const int samples : {10001, 2048, 1023, 1}) {
    Harness harness("cudafft ! cudafft inverse=true", backend(), iqCaps(48000, 2));
    const Signal input = noise(4L * samples);
    EXPECT_LT(relativeError(harness.runWhole(input, {700}), input), 2e-6) << samples;
    EXPECT_EQ(harness.outputFormat().stream.kind, StreamKind::Iq);
  }
}

TEST_P(FftElementTest, ImaginaryPartsAtDcAndNyquistAreIgnored) {
  Harness harness("cudafft inverse=true", backend(), kFourPointCaps);
  EXPECT_LT(relativeError(harness.runWhole({1, 5, 0, 0, 2, 7}), {0.75, -0.25, 0.75, -0.25}), 2e-6);
}

TEST_P(FftElementTest, SettingsOnTheInverseOverrideTheCaps) {
  Harness harness("cudafft inverse=true norm=forward size=2", backend(), kFourPointCaps);
  EXPECT_LT(relativeError(harness.runWhole({1, 5, 3, 4, 2, 7}), {4, -2}), 2e-6);
  EXPECT_EQ(harness.outputFormat().stream.rate, 4000);
}

TEST_P(FftElementTest, StartsAndStopsLeaveMemoryAndPlansFlat) {
  Device& device = queue().device();
  const auto cycle = [&] {
    Harness harness("cudafft size=400 ! cudafft inverse=true", backend(), audioCaps(8000));
    EXPECT_EQ(harness.runWhole(noise(1000), {450}).size(), 1000);
  };
  for (int i = 0; i < 10; ++i) cycle();
  const PoolUsage warm = device.pool().usage();
  const std::uint64_t plans = planCache(device).plansMade();
  for (int i = 0; i < 200; ++i) cycle();
  EXPECT_EQ(device.pool().usage().deviceBytes, warm.deviceBytes);
  EXPECT_EQ(device.pool().usage().pinnedBytes, warm.pinnedBytes);
  EXPECT_EQ(planCache(device).plansMade(), plans);
}

TEST_P(FftElementTest, BadSettingsAreErrorsThatNameTheProperty) {
  for (const std::string setting :
       {"size=0", "size=-4", "shape=4by4", "shape=0x4", "axes=3", "max-bins=2", "inverse=true"}) {
    const std::string error = errorFrom("cudafft " + setting, backend(), audioCaps(8000));
    EXPECT_NE(error.find(setting), std::string::npos) << setting << ": " << error;
  }
}

CUDADSP_TEST_ON(FftElementTest, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::fft_test
