// Finds a recording where its user says that it is: in a pair of files, an archive or a WAV file.
#pragma once

#include <optional>
#include <string>

#include "gpucore/files/sigmf.h"

namespace cudadsp {

// `location` may be either file of a pair, or their common name. `name` picks one of an archive's
// recordings. A `rate` stands in for all that the files give. Throws a FileError.
SigmfRecording openRecording(const std::string& location, const std::string& name,
                             std::optional<double> rate);

}  // namespace cudadsp
