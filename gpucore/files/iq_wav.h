// The WAV files that receivers' programs record, with I in the left channel and Q in the right.
#pragma once

#include <optional>
#include <string>

#include "gpucore/files/sigmf.h"

namespace cudadsp {

bool isWavFile(const std::string& path);

// As a recording of one capture. A `rate` stands in for the header's. Throws a FileError.
SigmfRecording readIqWav(const std::string& path, std::optional<double> rate);

}  // namespace cudadsp
