// Arrays in brackets, as Python, JSON, MATLAB and C write them.
#pragma once

#include <optional>
#include <string_view>

#include "gpucore/files/cells.h"

namespace cudadsp::files {

inline constexpr std::size_t kMaxNesting = 32;

// Where in the line a literal starts, after any "name =".
std::optional<std::size_t> findLiteral(std::string_view line);

// From an object, takes `member`, or else the only array.
Cells splitLiteral(const Document& document, std::string_view text, std::string_view member);

}  // namespace cudadsp::files
