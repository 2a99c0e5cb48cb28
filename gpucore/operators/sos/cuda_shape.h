// How the filter's work is divided among a card's blocks.
#pragma once

#include "gpucore/operators/sos/settings.h"
#include "kernels/sos/launch.h"

namespace cudadsp::cuda {

// Sets the shape of a group whose views, sections and tables are known.
void chooseShape(const kernels::Stream& stream, kernels::sos::StageGroup& group,
                 Precision precision, const SosShapeChoice& choice);

}  // namespace cudadsp::cuda
