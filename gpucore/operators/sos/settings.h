#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "gpucore/design/cascade/cascade.h"
#include "gpucore/format/output_format.h"

namespace cudadsp {

enum class FilterStart : std::uint8_t {
  Rest,    // as scipy.signal.sosfilt
  Steady,  // as if the first finite sample had always been there
};
inline constexpr std::array kFilterStartNames{"rest", "steady"};

// How far a zero-phase filter continues the signal beyond each end.
enum class EdgePadding : std::uint8_t { Scipy, Settling };
inline constexpr std::array kEdgePaddingNames{"scipy", "settling"};

// What scipy.signal.sosfiltfilt takes for padlen.
std::int64_t scipyPadding(const Sos& sos);

// One way to divide the work on a card. A zero leaves that part to the usual rule.
struct SosShapeChoice {
  int widest = 0;  // of a tile, in channels
  int blocks = 0;  // for each multiprocessor, which sets how many pieces time is cut into
  bool shortChunks = false;
};

inline constexpr auto kSosShapeChoices = std::to_array<SosShapeChoice>({
    {},
    {.widest = 16},
    {.widest = 32},
    {.widest = 64},
    {.widest = 128},
    {.blocks = 2},
    {.blocks = 3},
    {.blocks = 4},
    {.blocks = 5},
    {.blocks = 10},
    {.widest = 32, .blocks = 4},
    {.shortChunks = true},
});

// All but the coefficients.
struct SosSettings {
  FilterStart start = FilterStart::Rest;
  bool zeroPhase = false;  // as scipy.signal.sosfiltfilt, which always starts steady
  EdgePadding padding = EdgePadding::Scipy;
  std::optional<std::int64_t> padFrames;  // in place of `padding`, as sosfiltfilt's padlen
  OutputFormat outputFormat = OutputFormat::Auto;
  std::vector<int> bypassChannels;
  // Lets SosBlockFilter take and give SciPy's states. The sections then run in the given order, in
  // float64.
  bool scipyState = false;
  bool countsNonFinite = true;  // false behind a step that has counted the same samples
  // Time kSosShapeChoices, and take the fastest in place of `shape`. Neither affects the CPU.
  bool tune = false;
  SosShapeChoice shape;

  // Throws a SettingError unless these suit `input`, which must be audio or IQ.
  [[nodiscard]] CascadeGoal goalFor(const StreamFormat& input) const;
};

}  // namespace cudadsp
