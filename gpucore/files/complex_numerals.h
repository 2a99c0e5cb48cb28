// Complex numbers in text, as Python and MATLAB write them.
#pragma once

#include <cstddef>
#include <map>
#include <string>

namespace cudadsp::files {

class Document;

// By the place in the text at which the real part starts.
using ImaginaryParts = std::map<std::size_t, double>;

// Leaves only the real part of each "1+2j", "(1+2j)", "1 + 2i" or "2j" in `contents`, which are the
// document's. Nothing moves, so the rules for real numbers then find the rows and columns.
ImaginaryParts takeImaginaryParts(const Document& document, std::string& contents);

}  // namespace cudadsp::files
