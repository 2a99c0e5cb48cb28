// How the filter's work is divided among a card's blocks.
#pragma once

#include "gpucore/operators/sos/settings.h"
#include "kernels/sos/launch.h"

namespace cudadsp::cuda {

kernels::TripShape shapeFor(const kernels::Stream& stream, const kernels::Trip& trip,
                            Precision precision, const SosShapeChoice& choice);

}  // namespace cudadsp::cuda
