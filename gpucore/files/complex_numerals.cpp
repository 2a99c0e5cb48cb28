#include "gpucore/files/complex_numerals.h"

#include <charconv>

#include "gpucore/files/document.h"
#include "gpucore/files/scan.h"

namespace cudadsp::files {
namespace {

// Digits with their point and exponent, and no sign.
std::string_view takeMagnitude(std::string_view& rest) {
  if (!startsWithOneOf(rest, ".0123456789")) return {};
  double ignored = 0;
  return take(rest,
              std::from_chars(rest.data(), rest.data() + rest.size(), ignored).ptr - rest.data());
}

bool takeImaginaryUnit(std::string_view& rest) {
  if (!startsWithOneOf(rest, "ijJ") || (rest.size() > 1 && isNamePart(rest[1]))) return false;
  take(rest, 1);
  return true;
}

struct Numeral {
  std::string_view whole;
  std::string real;
  double imaginary;
};

// Takes one number of either kind, and returns it if it is complex.
std::optional<Numeral> takeComplex(const Document& document, std::string_view& rest) {
  const auto* start = rest.begin();
  const auto signOf = [](std::string_view signs) { return has(signs, '-') ? -1 : 1; };
  const std::string_view signs = takeAll(rest, "+-");
  const std::string_view first = takeMagnitude(rest);
  if (first.empty() || signs.size() > 1) return std::nullopt;
  if (takeImaginaryUnit(rest)) {
    return Numeral{{start, rest.begin()}, "0", signOf(signs) * document.number(first)};
  }
  std::string_view after = rest;
  const bool blankBefore = !takeAll(after, " ").empty();
  const std::string_view joint = takeAll(after, "+-");
  const bool blankAfter = !takeAll(after, " ").empty();
  const std::string_view second = takeMagnitude(after);
  if (!isOneOf(joint, {"+", "-", "+-"}) || second.empty() || !takeImaginaryUnit(after)) {
    return std::nullopt;
  }
  const std::string_view whole(start, after.begin());
  if (blankBefore && !blankAfter) {
    document.refuse(whole, excerpt(whole), " may be one number or two: remove the blank, or put a ",
                    "comma there");
  }
  rest = after;
  return Numeral{whole, concat(signs, first), signOf(joint) * document.number(second)};
}

}  // namespace

ImaginaryParts takeImaginaryParts(const Document& document, std::string& contents) {
  ImaginaryParts parts;
  if (contents.find_first_of("ijJ") == std::string::npos) return parts;
  std::string_view rest = contents;
  while (takeWhile(rest, [](char c) { return !isNamePart(c) && !isIn(c, "+-."); }), !rest.empty()) {
    std::optional<Numeral> numeral = takeComplex(document, rest);
    if (!numeral) {
      takeWhile(rest, [](char c) { return isNamePart(c) || c == '.'; });
      continue;
    }
    const auto at = static_cast<std::size_t>(numeral->whole.data() - contents.data());
    const std::size_t size = numeral->whole.size();
    const bool enclosed = at > 0 && contents[at - 1] == '(' && rest.starts_with(')') &&
                          (at == 1 || !isNamePart(contents[at - 2]));
    if (enclosed) contents[at - 1] = contents[at + size] = ' ';
    // With a point it passes neither for a header nor for a half of "1,5".
    if (numeral->real.find_first_of(".eE") == std::string::npos) numeral->real += '.';
    numeral->real.resize(size, ' ');
    std::ranges::copy(numeral->real, contents.begin() + static_cast<std::ptrdiff_t>(at));
    parts.emplace_hint(parts.end(), at, numeral->imaginary);
  }
  return parts;
}

}  // namespace cudadsp::files
