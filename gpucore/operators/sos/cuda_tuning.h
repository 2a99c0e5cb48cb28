// How the filter's work is divided among a card's blocks: by rule, or by timing kSosShapeChoices
// once for each card and size class.
#pragma once

#include <compare>
#include <functional>

#include "gpucore/operators/sos/settings.h"
#include "gpucore/runtime/queue.h"
#include "kernels/sos/launch.h"

namespace cudadsp::cuda {

// Sets the shape of a group whose views, sections and memory are known.
void chooseShape(const kernels::Stream& stream, kernels::sos::StageGroup& group,
                 Precision innerPrecision, const SosShapeChoice& choice);

// Passes that agree in all this are taken to like the same shape.
struct SizeClass {
  const Device* device;
  Precision precision;
  int sections;
  bool lanesDiffer;
  int lanes;
  int frameBits;   // of the count of frames
  int memoryBits;  // and of those that the filter remembers
  SampleType input;
  SampleType output;
  bool timeMajor;

  auto operator<=>(const SizeClass&) const = default;
};

// Calls `timeAll` only for a class that is new to the process.
SosShapeChoice rememberedChoice(const SizeClass& sizeClass,
                                const std::function<SosShapeChoice()>& timeAll);

// `trial` gives work to `queue`, which this waits for.
SosShapeChoice fastestChoice(Queue& queue, const std::function<void(const SosShapeChoice&)>& trial);

}  // namespace cudadsp::cuda
