#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "gpucore/error.h"

namespace cudadsp {

// Kaldi's scale is HTK's, but its triangles are straight in mels, not in hertz.
enum class MelScale : std::uint8_t { Slaney, Htk, Kaldi };
inline constexpr std::array kMelScaleNames{"slaney", "htk", "kaldi"};

enum class MelNorm : std::uint8_t { Slaney, None };
inline constexpr std::array kMelNormNames{"slaney", "none"};

struct MelAxis {
  double minFrequency = 0;
  double maxFrequency = 0;  // 0 means Nyquist
  MelScale scale = MelScale::Slaney;
  MelNorm norm = MelNorm::Slaney;

  bool operator==(const MelAxis&) const = default;
};

double hzToMel(double hz, MelScale scale);
double melToHz(double mel, MelScale scale);

inline constexpr Range<int> kMelBandRange{1, 65536};

// One triangle's weights, without the zeros around them. None if it falls between two bins.
struct MelBand {
  int firstBin = 0;
  std::vector<double> weights;
};

// The bank of librosa.filters.mel or of Kaldi, for the fftSize / 2 + 1 bins of a real signal.
std::vector<MelBand> makeMelBank(const MelAxis& axis, int bands, int fftSize, double rate);

// The first coefficients of an orthonormal DCT-II, as [band][coefficient]. With a `lifter` L above
// 0, coefficient k is also multiplied by 1 + L / 2 sin(pi k / L).
std::vector<double> makeCepstralBasis(int bands, int coefficients, double lifter);

}  // namespace cudadsp
