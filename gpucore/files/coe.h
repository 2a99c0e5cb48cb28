// Xilinx's .coe files: statements such as "radix = 16;", and comments that start with ";".
#pragma once

#include "gpucore/files/table.h"

namespace cudadsp::files {

bool isCoe(std::string_view text);

// One row. Binary and hexadecimal numbers are in two's complement.
Table readCoe(const Document& document);

}  // namespace cudadsp::files
