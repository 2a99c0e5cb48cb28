#include "gpucore/design/mel.h"

#include <gtest/gtest.h>

#include <utility>

namespace cudadsp::test::mel_test {
namespace {

// The largest weight on a bin, and its band.
std::pair<double, int> strongestBand(const MelAxis& axis, int bin) {
  const std::vector<MelBand> bank = makeMelBank(axis, 80, 400, 16000);
  std::pair<double, int> strongest;
  for (int b = 0; b < 80; ++b) {
    const int index = bin - bank[b].firstBin;
    if (index < 0 || index >= std::ssize(bank[b].weights)) continue;
    strongest = std::max(strongest, {bank[b].weights[index], b});
  }
  return strongest;
}

TEST(MelBank, TheTwoConventionsPutABinInDifferentBands) {
  const auto [slaneyWeight, slaneyBand] = strongestBand({}, 25);
  EXPECT_NEAR(slaneyWeight, 0.0221142, 1e-7);
  EXPECT_EQ(slaneyBand, 26);
  const auto [htkWeight, htkBand] =
      strongestBand({.scale = MelScale::Htk, .norm = MelNorm::None}, 25);
  EXPECT_NEAR(htkWeight, 0.5165997, 1e-7);
  EXPECT_EQ(htkBand, 28);
}

TEST(MelBank, EachScaleIsInvertedExactly) {
  for (const MelScale scale : {MelScale::Slaney, MelScale::Htk}) {
    for (const double hz : {0.0, 440.0, 1000.0, 7999.0}) {
      EXPECT_NEAR(melToHz(hzToMel(hz, scale), scale), hz, 1e-9);
    }
  }
}

}  // namespace
}  // namespace cudadsp::test::mel_test
