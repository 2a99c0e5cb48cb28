#include "gpucore/files/scan.h"

#include <charconv>
#include <functional>
#include <limits>
#include <memory>

namespace cudadsp::files {

bool sameWord(std::string_view first, std::string_view second) {
  return std::ranges::equal(first, second, {}, toLower, toLower);
}

bool isOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [word](auto other) { return sameWord(word, other); });
}

std::size_t findWord(std::string_view text, std::string_view word) {
  const auto found = std::ranges::search(text, word, {}, toLower, toLower);
  return found.empty() ? std::string_view::npos
                       : static_cast<std::size_t>(found.begin() - text.begin());
}

std::optional<std::string_view> afterName(std::string_view text,
                                          std::initializer_list<std::string_view> names) {
  while (takeWhile(text, std::not_fn(isNamePart)), !text.empty()) {
    if (isOneOf(takeWhile(text, isNamePart), names)) return text;
  }
  return std::nullopt;
}

std::string_view trimmed(std::string_view text, std::string_view set) {
  takeAll(text, set);
  while (!text.empty() && isIn(text.back(), set)) text.remove_suffix(1);
  return text;
}

std::string_view take(std::string_view& rest, std::size_t length) {
  const std::string_view taken = rest.substr(0, length);
  rest.remove_prefix(taken.size());
  return taken;
}

std::string_view takeAll(std::string_view& rest, std::string_view set) {
  return takeWhile(rest, [set](char c) { return isIn(c, set); });
}

std::string_view takeUntil(std::string_view& rest, std::string_view set) {
  return takeWhile(rest, [set](char c) { return !isIn(c, set); });
}

std::string_view takeLine(std::string_view& rest) {
  const std::string_view line = take(rest, rest.find('\n'));
  take(rest, 1);
  return line;
}

std::string_view takeQuoted(std::string_view& rest) {
  std::size_t end = 1;
  while (end < rest.size() && rest[end] != '\n') {
    const char c = rest[end];
    end += c == '\\' ? 2 : 1;
    if (c == rest.front()) break;
  }
  return take(rest, end);
}

bool takeWord(std::string_view& rest, std::string_view word) {
  std::string_view after = rest;
  takeAll(after, kBlanks);
  if (!sameWord(take(after, word.size()), word)) return false;
  rest = after;
  return true;
}

std::string_view takeNumeral(std::string_view& rest) {
  takeAll(rest, kBlanks);
  std::string_view after = rest;
  const std::size_t length = takeAll(after, "0123456789+-.,eE").size();
  // Where there is none, the word in its place serves a message better.
  return length > 0 ? take(rest, length) : takeUntil(rest, " \t\n,");
}

std::optional<double> toNumber(std::string_view numeral) {
  if (numeral.starts_with('+') && !numeral.starts_with("+-")) numeral.remove_prefix(1);
  std::string withPoint;
  if (has(numeral, ',')) {
    withPoint = numeral;
    std::ranges::replace(withPoint, ',', '.');
    numeral = withPoint;
  }
  double value = 0;
  const char* end = std::to_address(numeral.end());
  const auto [stop, error] = std::from_chars(std::to_address(numeral.begin()), end, value);
  if (stop != end || error == std::errc::invalid_argument) return std::nullopt;
  return error == std::errc{} ? value : std::numeric_limits<double>::quiet_NaN();
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  std::string shown = "\"";
  for (const char c : text.substr(0, kLongest)) {
    const bool printable = c >= ' ' && c <= '~';
    shown += printable ? c : isIn(c, kBlanks) ? ' ' : '?';
  }
  return shown + (text.size() > kLongest ? "...\"" : "\"");
}

}  // namespace cudadsp::files
