#include "gpucore/files/document.h"

#include <array>
#include <cmath>
#include <utility>

#include "gpucore/error.h"
#include "gpucore/files/file.h"
#include "gpucore/files/scan.h"
#include "gpucore/files/sound_file.h"

namespace cudadsp::files {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kRespellings{{
    {"\r\n", "\n"},
    {"\r", "\n"},
    {"\uFEFF", ""},   // byte-order mark
    {"\u00A0", " "},  // no-break space
    {"\u202F", " "},  // narrow no-break space
    {"\u2212", "-"},  // minus sign
    {"\u2013", "-"},  // en dash, which word processors make of a minus
}};

// A spreadsheet's "#N/A" or "#DIV/0!" stands for a value, so it must not pass as a comment.
bool isFailedCell(std::string_view rest) {
  constexpr std::size_t kLongest = 16;
  rest = rest.substr(0, kLongest);
  const std::string_view cell = takeUntil(rest, " \t\r\n,;");
  const bool capitals =
      cell.size() > 3 && std::ranges::none_of(cell, [](char c) { return c >= 'a' && c <= 'z'; });
  return cell == "#N/A" || cell == "#NV" || (capitals && isIn(cell.back(), "!?"));
}

bool startsComment(std::string_view rest, char before) {
  if (rest.front() == '#') return before != '.' && !isFailedCell(rest);  // "1.#INF" is a value
  if (rest.front() == '%') return !isDigit(before);                      // and so is "50%"
  return rest.starts_with("//");
}

// As takeLine, for text that still has its own line ends.
std::string_view takeAnyLine(std::string_view& rest) {
  const std::string_view line = takeUntil(rest, "\r\n");
  take(rest, rest.starts_with("\r\n") ? 2 : 1);
  return line;
}

std::string cleaned(std::string_view rest) {
  std::string text;
  text.reserve(rest.size());
  bool inQuotes = false;
  const std::size_t lastCommentEnd = rest.rfind("*/");
  const std::size_t afterComments = rest.size() - std::min(lastCommentEnd, rest.size());
  while (true) {
    text += takeWhile(rest, [inQuotes](char c) {
      return (c > '%' && c <= '~' && c != '/') || c == ' ' || c == '\t' || (c == '\n' && !inQuotes);
    });
    if (rest.empty()) return text;
    if (!inQuotes && rest.starts_with("/*") && lastCommentEnd != std::string_view::npos &&
        rest.size() >= afterComments + 2) {
      for (std::string_view comment = take(rest, rest.find("*/", 2) + 2); !comment.empty();) {
        takeAnyLine(comment);
        text += comment.empty() ? ' ' : '\n';
      }
      continue;
    }
    if (!inQuotes && startsComment(rest, text.empty() ? '\n' : text.back())) {
      takeUntil(rest, "\r\n");
      continue;
    }
    const auto* const respelling = std::ranges::find_if(
        kRespellings, [rest](const auto& entry) { return rest.starts_with(entry.first); });
    const bool respelt = respelling != kRespellings.end();
    const std::string_view taken = take(rest, respelt ? respelling->first.size() : 1);
    if (taken == "\"" && !text.ends_with('\\')) inQuotes = !inQuotes;
    text += respelt ? respelling->second : taken;
    if (text.ends_with('\n')) inQuotes = false;
  }
}

}  // namespace

Document Document::ofFile(const std::string& path, std::size_t maxBytes) {
  return {path, true, readFile(path, maxBytes)};
}

Document Document::ofSetting(std::string_view setting, std::string_view text,
                             std::size_t maxBytes) {
  std::string name = concat(setting, "=", excerpt(text));
  if (text.size() > maxBytes) {
    throw SettingError(name, ": has ", text.size(), " bytes, and the limit is ", maxBytes >> 20,
                       " MiB");
  }
  return {std::move(name), false, std::string(text)};
}

Document::Document(std::string name, bool isFile, std::string bytes)
    : name_(std::move(name)),
      isFile_(isFile),
      isNpy_(isFile && bytes.starts_with(kNpyMagic)),
      written_(std::move(bytes)) {
  if (startsAsSound(written_)) refuse({}, "is a sound file: only cudafirfilter takes those");
  if (!isNpy_ && has(written_, '\0')) {
    refuse({}, "is binary or UTF-16: save it as UTF-8 text, or with numpy.save");
  }
  contents_ = isNpy_ ? std::exchange(written_, {}) : cleaned(written_);
}

std::ptrdiff_t Document::linesAbove(std::string_view part) const {
  const auto offset = static_cast<std::size_t>(part.data() - contents_.data());
  return std::ranges::count(contents().substr(0, offset), '\n');
}

std::string_view Document::lineAsWritten(std::string_view part) const {
  std::string_view rest = written_;
  for (std::ptrdiff_t line = linesAbove(part); line > 0; --line) takeAnyLine(rest);
  return takeAnyLine(rest);
}

std::string Document::placeOf(std::string_view part) const {
  if (part.data() == nullptr || (!isFile_ && !has(contents_, '\n'))) return name_;
  return concat(name_, ": line ", 1 + linesAbove(part));
}

double Document::number(std::string_view numeral) const {
  const std::optional<double> value = toNumber(numeral);
  if (value && std::isfinite(*value)) return *value;
  if (value) refuse(numeral, excerpt(numeral), " is not a finite number in float64");
  if (numeral.empty()) refuse(numeral, "a number is missing");
  if (numeral.starts_with("..") || numeral.ends_with("...") || numeral == "\u2026") {
    refuse(numeral, "\"...\" shows that numbers were cut from this printout: ",
           "save them all, with numpy.savetxt for one");
  }
  refuse(numeral, excerpt(numeral), " is not a number");
}

double Document::imaginaryPartOf(std::string_view numeral) const {
  const auto found = imaginary_.find(static_cast<std::size_t>(numeral.data() - contents_.data()));
  return found == imaginary_.end() ? 0 : found->second;
}

void Document::raise(const std::string& message) const {
  if (isFile_) throw FileError(message);
  throw SettingError(message);
}

}  // namespace cudadsp::files
