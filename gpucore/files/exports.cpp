#include "gpucore/files/exports.h"

#include "gpucore/files/coe.h"
#include "gpucore/files/scan.h"

namespace cudadsp::files {
namespace {

// Names come early, and a list may be long.
std::string_view startOf(std::string_view text) { return text.substr(0, std::size_t{1} << 16); }

bool holds(std::string_view text, std::string_view words) {
  return findWord(startOf(text), words) != std::string_view::npos;
}

// From the first line that starts with `name` and one of `marks`.
std::optional<std::string_view> fromLabel(std::string_view rest, std::string_view name,
                                          std::string_view marks) {
  for (; takeAll(rest, " \t\n\""), !rest.empty(); takeLine(rest)) {
    std::string_view after = rest;
    if (takeWord(after, name) && (takeAll(after, " \""), startsWithOneOf(after, marks)))
      return rest;
  }
  return std::nullopt;
}

bool isRewResponse(const Document& document) {
  return holds(document.contents(), "Impulse Response data saved by REW") ||
         holds(document.contents(), "* Data start") || holds(document.asWritten(), "// Peak index");
}

// The header's values are bare numbers too, and one of them is the count of samples.
Table readRewResponse(const Document& document) {
  constexpr std::string_view kStart = "* Data start";
  std::string_view rest = document.contents();
  std::string_view header = take(rest, findWord(rest, kStart));
  if (takeLine(rest).empty()) {
    document.refuse({}, "is a response from REW, but no line ", excerpt(kStart),
                    " ends its header");
  }
  Table table = readTable(document, rest);
  bool hasValues = false;
  while (!header.empty()) {
    const std::optional<double> value = toNumber(trimmed(takeLine(header)));
    if (value == static_cast<double>(table.values.size())) return table;
    hasValues |= value.has_value();
  }
  if (!hasValues) return table;
  document.refuse(table.rows.back().place, "the response ends after ", table.values.size(),
                  " samples, which is not the length in its header");
}

}  // namespace

Contents contentsOf(const Document& document) {
  if (document.isNpy()) return Contents::Unknown;
  const std::string_view written = startOf(document.asWritten());
  if (holds(written, "Format: Hex") || holds(written, "Format: Binary")) {
    document.refuse({}, "its coefficient format is hexadecimal or binary: export it as decimal");
  }
  const std::string_view text = startOf(document.contents());
  const auto names = [text](std::initializer_list<std::string_view> any) {
    return afterName(text, any).has_value();
  };
  if (names({"MWSPT_NSEC", "biquad1"}) ||
      (afterName(written, {"b0"}) && afterName(written, {"a2"})))
    return Contents::Sections;
  if (fromLabel(text, "Denominator", ":=") || (names({"NUM"}) && names({"DEN"})) ||
      (fromLabel(text, "b", "=:,;") && fromLabel(text, "a", "=:,;"))) {
    return Contents::TransferFunction;
  }
  const bool taps = names({"taps", "tap", "fir", "numerator", "BL", "impulse", "radix"});
  if (taps == names({"sos", "preamp"})) return Contents::Unknown;
  return taps ? Contents::Taps : Contents::Sections;
}

Table readExportedList(const Document& document, const TableNames& names) {
  const std::string_view text = document.contents();
  if (document.isNpy()) return readTable(document, text, names);
  if (isCoe(startOf(text))) return readCoe(document);
  if (isRewResponse(document)) return readRewResponse(document);
  if (!fromLabel(startOf(text), "restype", ",;\t")) return readTable(document, text, names);
  // GNU Radio lists the design's settings first. Its gain is in the taps already.
  const std::optional<std::string_view> taps = fromLabel(text, "taps", ",;\t");
  if (!taps) document.refuse({}, "is a design from GNU Radio, but has no row \"taps\"");
  return readTable(document, *taps);
}

}  // namespace cudadsp::files
