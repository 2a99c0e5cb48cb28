// What filter design programs write around their numbers.
#pragma once

#include <cstdint>

#include "gpucore/files/table.h"

namespace cudadsp::files {

enum class Contents : std::uint8_t { Unknown, Taps, Sections, TransferFunction };

// What the names in the text say that its numbers are. Refuses an .fcf file that is not decimal.
Contents contentsOf(const Document& document);

// As readTable, but only the taps of a Xilinx .coe file, a GNU Radio design or a REW response.
Table readExportedList(const Document& document, const TableNames& names = {});

}  // namespace cudadsp::files
