#include "gpucore/files/cells.h"

#include "gpucore/files/scan.h"
#include "gpucore/files/table.h"

namespace cudadsp::files {
namespace {

bool isQuoted(std::string_view word) { return word.starts_with('"'); }

// "0,25" or "-1,5e-3", which could also be two numbers.
bool mayHaveDecimalComma(std::string_view word) {
  const std::size_t comma = word.find(',');
  return comma != std::string_view::npos && comma > 0 && comma + 1 < word.size() &&
         isDigit(word[comma - 1]) && isDigit(word[comma + 1]) && toNumber(word);
}

// "1,250", which could also be a whole number.
bool mayGroupThousands(std::string_view word) {
  takeAll(word, "+-");
  const std::string_view leading = takeWhile(word, isDigit);
  return leading.size() <= 3 && !leading.starts_with('0') && word.size() == 4 &&
         std::ranges::all_of(word.substr(1), isDigit);
}

// Words and semicolons, a row for each line. A word may still hold commas.
Cells wordsOf(const Document& document, std::string_view rest) {
  Cells words;
  bool startsRow = true;
  while (true) {
    startsRow |= has(takeAll(rest, " \t\n|"), '\n');
    if (rest.empty()) return words;
    const std::string_view word = rest.front() == ';' ? takeAll(rest, ";")
                                  : isQuoted(rest)    ? takeQuoted(rest)
                                                      : takeUntil(rest, " \t\n|;\"");
    addCell(document, words, word, startsRow);
    startsRow = false;
  }
}

// They end rows if there is more than one number between two of them.
bool semicolonsEndRows(const Cells& words, bool commasSeparate) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i].text;
    if (word.starts_with(';')) continue;
    const bool followsWord = !words[i].startsRow && !words[i - 1].text.starts_with(';');
    const bool holdsTwo = !isQuoted(word) && has(trimmed(word, ","), ',') &&
                          (commasSeparate || !mayHaveDecimalComma(word));
    if (followsWord || holdsTwo) return true;
  }
  return false;
}

void removeSemicolons(const Document& document, Cells& words, bool commasSeparate) {
  const bool endRows = semicolonsEndRows(words, commasSeparate);
  std::size_t kept = 0;
  std::size_t semicolons = 0;
  bool startsRow = false;
  for (const Cell word : words) {
    startsRow |= word.startsRow;
    if (word.text.starts_with(';')) {
      semicolons += word.text.size();
      startsRow |= endRows;
      continue;
    }
    if (!startsRow && semicolons > 1) document.refuse(word.text, "a field is empty");
    words[kept++] = {word.text, startsRow};
    startsRow = false;
    semicolons = 0;
  }
  words.resize(kept);
}

void refuseThousands(const Document& document, const Cells& words) {
  std::string_view doubtful;
  for (const Cell& word : words) {
    if (!has(word.text, ',')) continue;
    if (!mayGroupThousands(trimmed(word.text, "\""))) return;
    doubtful = word.text;
  }
  if (doubtful.empty()) return;
  document.refuse(doubtful, "the comma in ", excerpt(trimmed(doubtful, "\"")),
                  " may be a decimal mark or group thousands: write a point, or no mark");
}

[[noreturn]] void refuseComma(const Document& document, std::string_view word) {
  document.refuse(word, excerpt(word), " may be one number or two: ",
                  "write decimal points, and separate all numbers in the same way");
}

}  // namespace

void addCell(const Document& document, Cells& cells, std::string_view text, bool startsRow) {
  if (cells.size() == kMaxTableCells) {
    document.refuse(text, "the limit is ", kMaxTableCells, " fields");
  }
  cells.push_back({text, startsRow});
}

Cells splitDelimited(const Document& document, std::string_view text, bool commasSeparate) {
  Cells words = wordsOf(document, text);
  removeSemicolons(document, words, commasSeparate);
  if (words.size() == 1 && mayHaveDecimalComma(words[0].text)) {
    // Whoever types taps=1,1 means two taps.
    if (document.isFile() && !commasSeparate) refuseComma(document, words[0].text);
    commasSeparate = true;
  }
  const bool decimalCommas = !commasSeparate && commasAreDecimalMarks(words);
  if (!decimalCommas) words = splitAtCommas(document, words);
  if (!has(text, ';')) refuseThousands(document, words);
  for (Cell& word : words) {
    if (isQuoted(word.text)) word.text = trimmed(word.text, "\" ");
  }
  return words;
}

bool commasAreDecimalMarks(const Cells& words) {
  return std::ranges::all_of(words, [](const Cell& word) {
    const std::string_view text = word.text;
    return !has(text, '.') && (!has(text, ',') || isQuoted(text) || mayHaveDecimalComma(text));
  });
}

Cells splitAtCommas(const Document& document, const Cells& words) {
  Cells cells;
  forEachRow(words, [&](std::size_t first, std::size_t size) {
    bool startsRow = true;
    std::size_t commas = 0;
    for (const Cell& word : std::span(words).subspan(first, size)) {
      std::string_view rest = word.text;
      if (size > 1 && mayHaveDecimalComma(trimmed(rest, ","))) refuseComma(document, rest);
      while (commas += takeAll(rest, ",").size(), !rest.empty()) {
        const std::string_view field = takeUntil(rest, isQuoted(rest) ? "" : ",");
        if (field == "\"\"" && size > 1) continue;
        if (!startsRow && commas > 1) document.refuse(field, "a field is empty");
        addCell(document, cells, field, startsRow);
        startsRow = false;
        commas = 0;
      }
    }
  });
  return cells;
}

bool namesGain(std::string_view name) {
  return isOneOf(name, {"g", "k", "gain", "gains", "scale", "scales", "scalevalues", "scale_values",
                        "preamp", "gain_db"});
}

void refuseGain(const Document& document, std::string_view name) {
  document.refuse(name, excerpt(name), " may be a factor that is not yet in the numbers: ",
                  "multiply it in, or else remove it");
}

}  // namespace cudadsp::files
