#pragma once

#include "gpucore/design/sos.h"
#include "gpucore/files/document.h"

namespace cudadsp::files {

// Valid sections from rows of six numbers, MATLAB's .fcf or C header, or miniDSP's biquads.
Sos readSections(const Document& document);

}  // namespace cudadsp::files
