#pragma once

#include "gpucore/files/table.h"

namespace cudadsp::files {

// An array of one or two axes, as numpy.save writes it.
Table readNpy(const Document& document);

}  // namespace cudadsp::files
