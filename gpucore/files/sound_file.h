// Whole sound files, such as impulse responses.
#pragma once

#include <string>
#include <string_view>

#include "gpucore/files/numbers.h"

namespace cudadsp {

struct Sound {
  Matrix samples;  // [frame][channel], with full scale at 1
  double rate = 0;
};

// By its first bytes: WAV, RF64, Wave64, AIFF, FLAC, Ogg, CAF or AU.
bool startsAsSound(std::string_view bytes);
bool isSoundFile(const std::string& path);

// Throws a FileError for a file that is damaged, cut short, empty, too long or not finite.
Sound readSoundFile(const std::string& path);

}  // namespace cudadsp
