#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "gpucore/error.h"

namespace cudadsp {

enum class WindowKind : std::uint8_t {
  Hann,
  Hamming,
  Blackman,
  BlackmanHarris,
  Flattop,
  Kaiser,
  Rectangular,
  Povey,
  SqrtHann
};
inline constexpr std::array kWindowNames{"hann",     "hamming", "blackman",    "blackman-harris",
                                         "flattop",  "kaiser",  "rectangular", "povey",
                                         "sqrt-hann"};

// Past this, the Bessel function leaves the range of a double.
inline constexpr Range<double> kKaiserBetaRange{0, 700};

struct WindowSpec {
  WindowKind kind = WindowKind::Hann;
  int length = 0;              // 0 means the transform's size
  double kaiserBeta = 12;      // as torch.kaiser_window
  std::vector<double> values;  // if any, these are the window, in place of the others
  bool symmetric = false;      // with equal ends, and not periodic

  bool operator==(const WindowSpec&) const = default;
};

// Throws a SettingError if the window is longer than `size`.
void validateWindowFit(const WindowSpec& spec, int size);

// How many values the window has by itself, for a transform of that size.
int windowLength(const WindowSpec& spec, int size);

// The window, centred in `size` values with zeros around it.
std::vector<double> makeWindow(const WindowSpec& spec, int size);

// The form that filter design needs: equal ends, and 1 in the middle.
std::vector<double> symmetricKaiserWindow(int length, double beta);

}  // namespace cudadsp
