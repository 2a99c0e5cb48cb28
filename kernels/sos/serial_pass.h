// Filters many channels of a 16-bit recording, if the filter soon forgets. A block takes a segment
// of whole frames, and each thread runs the plain recursion through one lane of it. That needs no
// scan, and integers need no care for non-finite samples.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/common/sample_view.h"
#include "kernels/common/stream.h"
#include "kernels/sos/lattice.h"

namespace cudadsp::kernels::sos {

using SerialSections = std::array<LatticeSection<float>, kStageSections>;

// The members that a StageGroup has too mean the same here.
struct SerialPass {
  SampleView input;  // all finite
  SampleView output;
  std::int64_t frames = 0;
  std::int64_t memoryFrames = 0;
  int lanes = 0;
  int sections = 0;
  SerialSections coefficients{};
  bool startsAtRest = false;
  double* state = nullptr;
  double* held = nullptr;
  const std::uint8_t* bypassed = nullptr;
  Tally* tally = nullptr;
};

// Whether the kernel takes such views, and has enough long segments to be the fastest.
bool suitsSerialPass(const Stream& stream, const SerialPass& pass);
cudaError_t launchSerialPass(const Stream& stream, const SerialPass& pass);

}  // namespace cudadsp::kernels::sos
