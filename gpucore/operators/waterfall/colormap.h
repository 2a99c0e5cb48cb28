#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/waterfall/passes.h"

namespace cudadsp::waterfall {

using namespace kernels::waterfall;

enum class Colormap : std::uint8_t { Inferno, Magma, Plasma, Viridis, Gray };
inline constexpr std::array kColormapNames{"inferno", "magma", "plasma", "viridis", "gray"};

// kPaletteSize opaque colours, from dark to light.
std::vector<Pixel> makePalette(Colormap colormap);

}  // namespace cudadsp::waterfall
