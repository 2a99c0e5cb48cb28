#include "gpucore/files/literal.h"

#include <utility>

#include "gpucore/files/scan.h"

namespace cudadsp::files {
namespace {

constexpr std::string_view kOpeners = "[({";
constexpr std::string_view kClosers = "])}";
constexpr std::string_view kQuotes = "\"'";

// Takes a call that leaves its argument's value alone, such as "np.float64(".
bool takeWrapper(std::string_view& rest) {
  if (rest.empty() || !isLetter(rest.front())) return false;
  std::string_view after = rest;
  const std::string_view name =
      takeWhile(after, [](char c) { return isLetter(c) || isDigit(c) || c == '.'; });
  if (take(after, 1) != "(" ||
      !isOneOf(name.substr(name.rfind('.') + 1),
               {"array", "asarray", "matrix", "tensor", "double", "float", "float32", "float64",
                "longdouble", "int32", "int64", "complex64", "complex128"})) {
    return false;
  }
  rest = after;
  return true;
}

bool startsLiteral(std::string_view rest) {
  bool opened = false;
  while (takeAll(rest, kBlanks), !takeAll(rest, kOpeners).empty() || takeWrapper(rest))
    opened = true;
  return opened && (rest.empty() || !isLetter(rest.front()) || toNumber(takeUntil(rest, " ,;])}")));
}

// Up to the first of `ends` that lies in no bracket or string.
std::string_view takeBalanced(std::string_view& rest, std::string_view ends) {
  std::string_view after = rest;
  for (int depth = 0; !after.empty() && (depth > 0 || !isIn(after.front(), ends));) {
    const char c =
        isIn(after.front(), kQuotes) ? takeQuoted(after).front() : take(after, 1).front();
    depth += static_cast<int>(isIn(c, kOpeners)) - static_cast<int>(isIn(c, kClosers));
  }
  return take(rest, rest.size() - after.size());
}

// C marks a number's type with a letter, as in "0.25f".
std::string_view withoutSuffix(std::string_view numeral) {
  const std::size_t last = numeral.find_last_not_of("fFlLuU");
  const bool marked = last != std::string_view::npos && isIn(numeral[last], "0123456789.");
  return marked ? numeral.substr(0, last + 1) : numeral;
}

bool isObject(std::string_view text) {
  return takeWord(text, "{") && startsWithOneOf(trimmed(text), kQuotes);
}

std::string_view memberOf(const Document& document, std::string_view rest,
                          std::string_view wanted) {
  std::vector<std::string_view> named;
  std::vector<std::string_view> arrays;
  std::string_view gain;
  takeWord(rest, "{");
  const std::string_view start = rest;
  while (takeAll(rest, " \t\n,"), startsWithOneOf(rest, kQuotes)) {
    const std::string_view key = trimmed(takeQuoted(rest), kQuotes);
    if (!takeWord(rest, ":")) document.refuse(key, "a colon must follow ", excerpt(key));
    const std::string_view value = trimmed(takeBalanced(rest, ",}"));
    const bool isArray = startsLiteral(value) && !isObject(value);
    if (sameWord(key, wanted)) named.push_back(value);
    if (isArray) arrays.push_back(value);
    // A list of gains may well be called so.
    const bool isTheList = isArray && wanted.empty();
    if (namesGain(key) && !isTheList && toNumber(value) != 1) gain = key;
  }
  if (!takeWord(rest, "}") || !trimmed(rest).empty()) {
    document.refuse(trimmed(rest), "the object is cut short, or malformed here");
  }
  if (!gain.empty()) refuseGain(document, gain);
  const auto& found = named.empty() ? arrays : named;
  if (found.size() != 1) {
    document.refuse(start, "the object must hold one array",
                    wanted.empty() ? "" : concat(", or one member ", excerpt(wanted)), ", not ",
                    found.size());
  }
  return found.front();
}

// Cuts a literal into words. Rows end at brackets and semicolons, never at the end of a line.
class LiteralScanner {
 public:
  LiteralScanner(const Document& document, std::string_view text)
      : document_(document), rest_(text) {}

  Cells scan() && {
    while (takeAll(rest_, kBlanks), !rest_.empty()) step();
    if (!open_.empty()) {
      document_.refuse(open_.back().place, "this bracket never closes: is the text cut short?");
    }
    return std::move(words_);
  }

 private:
  struct Bracket {
    std::string_view place;
    char closer;
    bool isWrapper;
  };

  void step() {
    const std::string_view here = rest_;
    if (takeWrapper(rest_)) {
      open({here, ')', true});
    } else if (isIn(here.front(), kOpeners)) {
      open({take(rest_, 1), kClosers[kOpeners.find(here.front())], false});
    } else if (isIn(here.front(), kClosers)) {
      close(take(rest_, 1));
    } else if (takeWord(rest_, ";")) {
      startsRow_ = true;
    } else if (startsKeywords()) {
      takeBalanced(rest_, ")");
    } else {
      const std::string_view word = takeUntil(rest_, " \t\n;[](){}");
      if (open_.empty()) document_.refuse(word, excerpt(word), " lies outside the brackets");
      if (startsRow_ && word.starts_with(',')) document_.refuse(word, "a field is empty");
      addCell(document_, words_, word, std::exchange(startsRow_, false));
    }
  }

  void open(const Bracket& bracket) {
    if (open_.size() == kMaxNesting) {
      document_.refuse(bracket.place, "the limit is ", kMaxNesting, " levels of brackets");
    }
    open_.push_back(bracket);
    startsRow_ |= !bracket.isWrapper;
  }

  void close(std::string_view closer) {
    if (open_.empty() || open_.back().closer != closer.front()) {
      document_.refuse(closer, excerpt(closer), " matches no opening bracket");
    }
    startsRow_ |= !open_.back().isWrapper;
    open_.pop_back();
    takeWord(rest_, ",");
  }

  // Such as "dtype=float32" and "shape=(2, 6)", whose digits are not data.
  [[nodiscard]] bool startsKeywords() const {
    std::string_view after = rest_;
    return !open_.empty() && open_.back().isWrapper &&
           isOneOf(takeWhile(after, isLetter), {"dtype", "shape", "device"}) &&
           takeWord(after, "=");
  }

  const Document& document_;
  std::string_view rest_;
  std::vector<Bracket> open_;
  Cells words_;
  bool startsRow_ = true;
};

}  // namespace

std::optional<std::size_t> findLiteral(std::string_view line) {
  if (startsLiteral(line)) return 0;
  std::string_view rest = line;
  const std::string_view name = trimmed(takeUntil(rest, "=:"));
  take(rest, 1);
  // "Band: [300, 3000] Hz" and "Bessel, Wn = [0.1 0.3]" are titles.
  if (name.empty() || has(name, ',') || !isLetter(name.front()) ||
      isLetter(withoutSuffix(trimmed(line)).back()) || !startsLiteral(rest)) {
    return std::nullopt;
  }
  return line.size() - rest.size();
}

Cells splitLiteral(const Document& document, std::string_view text, std::string_view member) {
  if (isObject(text)) text = memberOf(document, text, member);
  Cells words = LiteralScanner(document, text).scan();
  // "[1,5]" is two numbers, but the blanks of "[1,5 2,5]" leave its commas nothing to separate.
  const bool spaced = !std::ranges::all_of(words, &Cell::startsRow);
  if (!spaced || !commasAreDecimalMarks(words)) words = splitAtCommas(document, words);
  for (Cell& word : words) word.text = withoutSuffix(word.text);
  return words;
}

}  // namespace cudadsp::files
