// Small steps through text. None depends on the locale.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace cudadsp::files {

inline constexpr std::string_view kBlanks = " \t\n";

constexpr bool isDigit(char c) { return c >= '0' && c <= '9'; }
constexpr char toLower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }
// Whatever lies beyond ASCII counts as a letter.
constexpr bool isLetter(char c) {
  return (toLower(c) >= 'a' && toLower(c) <= 'z') || static_cast<unsigned char>(c) > 127;
}
constexpr bool isIn(char c, std::string_view set) { return std::ranges::find(set, c) != set.end(); }
constexpr bool isNamePart(char c) { return isLetter(c) || isDigit(c) || c == '_'; }
constexpr bool has(std::string_view text, char c) { return text.find(c) != std::string_view::npos; }
constexpr bool startsWithOneOf(std::string_view text, std::string_view set) {
  return !text.empty() && isIn(text.front(), set);
}
constexpr std::string_view firstLine(std::string_view text) {
  return text.substr(0, text.find('\n'));
}

// These ignore case.
bool sameWord(std::string_view first, std::string_view second);
bool isOneOf(std::string_view word, std::initializer_list<std::string_view> words);
std::size_t findWord(std::string_view text, std::string_view word);
// What follows the first of `names` that stands in `text` as a whole name.
std::optional<std::string_view> afterName(std::string_view text,
                                          std::initializer_list<std::string_view> names);

std::string_view trimmed(std::string_view text, std::string_view set = kBlanks);

// These remove from the front of `rest` what they return.
std::string_view take(std::string_view& rest, std::size_t length);
template <class Predicate>
std::string_view takeWhile(std::string_view& rest, Predicate holds) {
  return take(rest, static_cast<std::size_t>(std::ranges::find_if_not(rest, holds) - rest.begin()));
}
std::string_view takeAll(std::string_view& rest, std::string_view set);
std::string_view takeUntil(std::string_view& rest, std::string_view set);
// Also removes the line's end.
std::string_view takeLine(std::string_view& rest);
// From the quote that `rest` starts with to its partner, or else to the end of the line.
std::string_view takeQuoted(std::string_view& rest);
// Removes blanks and `word`, in any case, if they come next.
bool takeWord(std::string_view& rest, std::string_view word);
// Blanks, and then whatever characters a number may hold.
std::string_view takeNumeral(std::string_view& rest);

// With a point or a comma as decimal mark. What float64 cannot hold reads as NaN.
std::optional<double> toNumber(std::string_view numeral);

// The start of `text` in quotes, fit for a message whatever bytes it holds.
std::string excerpt(std::string_view text);

}  // namespace cudadsp::files
