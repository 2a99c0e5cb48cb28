#include "gpucore/files/numbers.h"

#include <algorithm>
#include <utility>

#include "gpucore/files/exports.h"

namespace cudadsp {
namespace {

constexpr std::size_t kMaxListBytes = std::size_t{64} << 20;

std::vector<double> listIn(const files::Document& document) {
  const files::Contents contents = files::contentsOf(document);
  if (contents == files::Contents::Sections || contents == files::Contents::TransferFunction) {
    document.refuse({}, "its names show a recursive filter, not a list: cudasosfilter runs those");
  }
  files::Table table = files::readExportedList(document);
  if (!table.isRowOrColumn()) {
    const auto wide =
        std::ranges::find_if(table.rows, [](const auto& row) { return row.size > 1; });
    document.refuse(wide->place, "one of ", table.rows.size(), " rows has ", wide->size,
                    " numbers: a list must be one row or one column");
  }
  return std::move(table.values);
}

}  // namespace

std::vector<double> parseNumberList(std::string_view setting, std::string_view text) {
  return listIn(files::Document::ofSetting(setting, text, kMaxListBytes));
}

std::vector<double> readNumberList(const std::string& path) {
  return listIn(files::Document::ofFile(path, kMaxListBytes));
}

}  // namespace cudadsp
