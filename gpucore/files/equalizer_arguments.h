// What follows the colon in a line of equalizer text. `text` is a part of the document's contents.
#pragma once

#include <string_view>
#include <vector>

#include "gpucore/files/document.h"
#include "gpucore/files/equalizer.h"

namespace cudadsp::files {

// None for a filter that is off, and several for an IIR filter of a high order.
std::vector<Equalizer::Band> readBands(const Document& document, std::string_view text);
// In dB.
double readPreamp(const Document& document, std::string_view text);
Equalizer::Delay readDelay(const Document& document, std::string_view text);
ChannelSelection readChannels(const Document& document, std::string_view text);

}  // namespace cudadsp::files
