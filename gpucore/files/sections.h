#pragma once

#include <vector>

#include "gpucore/design/sos.h"
#include "gpucore/files/document.h"

namespace cudadsp::files {

// Valid sections from rows of six numbers, MATLAB's .fcf or C header, or miniDSP's biquads. They
// are one filter, or one for each channel if the rows stand in an array with three axes.
std::vector<Sos> readSections(const Document& document);

}  // namespace cudadsp::files
