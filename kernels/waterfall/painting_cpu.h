#pragma once

#include "kernels/waterfall/passes.h"

namespace cudadsp::kernels::waterfall {

// As Painting does pixel by pixel, for the lines from `first` to `end`.
void paintOnCpu(const Painting& painting, int width, int first, int end);

}  // namespace cudadsp::kernels::waterfall
