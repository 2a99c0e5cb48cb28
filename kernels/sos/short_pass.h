// Filters a short buffer, where the kernel's own length is all that counts. Its parameters and its
// code are small, it works in float64, and it takes all sections in one launch.
#pragma once

#include <cstdint>

#include "kernels/common/sample_view.h"
#include "kernels/common/stream.h"
#include "kernels/sos/lattice.h"

namespace cudadsp::kernels::sos {

// The members that a StageGroup has too mean the same here.
struct ShortPass {
  SampleView input;
  SampleView output;
  SampleView original;
  int frames = 0;
  int lanes = 0;
  int sections = 0;
  bool startsAtRest = false;
  bool countsNonFinite = false;
  const Section* coefficients = nullptr;  // [filter][section]
  LaneTable filters;
  double* state = nullptr;
  double* held = nullptr;
  const std::uint8_t* bypassed = nullptr;
  Tally* tally = nullptr;
  std::uint64_t* nonFiniteMark = nullptr;
  std::uint64_t mark = 0;
};

bool isShort(const Stream& stream, std::int64_t frames, int lanes, int sections);
cudaError_t launchShortPass(const Stream& stream, const ShortPass& pass);

}  // namespace cudadsp::kernels::sos
