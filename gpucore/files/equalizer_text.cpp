#include "gpucore/files/equalizer_text.h"

#include <cmath>
#include <filesystem>

#include "gpucore/design/iir_design.h"
#include "gpucore/files/equalizer_arguments.h"
#include "gpucore/files/heading.h"
#include "gpucore/files/scan.h"

namespace cudadsp::files {
namespace {

constexpr int kMaxIncludeDepth = 8;
constexpr int kMaxIncludes = 64;
constexpr int kMaxCommands = 1 << 14;

enum class Command : std::uint8_t {
  Filter,
  Preamp,
  Delay,
  Channel,
  Include,
  Idle,  // one that changes nothing
  Unsupported,
  FreeText
};

// Pairs of a frequency and a gain of 0, as in the config.txt that Equalizer APO installs.
bool isFlatCurve(std::string_view rest) {
  while (takeAll(rest, " \t;"), !rest.empty()) {
    std::string_view point = takeUntil(rest, ";");
    takeUntil(point, kBlanks);
    if (toNumber(trimmed(point)) != 0.0) return false;
  }
  return true;
}

// Leaves a command's arguments in `line`.
Command takeCommand(std::string_view& line) {
  std::string_view rest = trimmed(line);
  const std::string_view name = takeWhile(rest, isLetter);
  takeAll(rest, "0123456789 \t");
  if (!takeWord(rest, ":")) return Command::FreeText;
  using enum Command;
  for (const auto& [word, command] :
       {std::pair{"Filter", Filter}, {"Preamp", Preamp}, {"Delay", Delay}, {"Channel", Channel}}) {
    if (!sameWord(name, word)) continue;
    line = rest;
    return command;
  }
  if (sameWord(name, "Include")) return Include;
  if (sameWord(name, "Device") && sameWord(trimmed(rest), "all")) return Idle;
  if (sameWord(name, "GraphicEQ") && isFlatCurve(rest)) return Idle;
  return isOneOf(name, {"GraphicEQ", "Copy", "Convolution", "If", "ElseIf", "Else", "EndIf", "Eval",
                        "Device", "Stage", "VSTPlugin", "LoudnessCorrection"})
             ? Unsupported
             : FreeText;
}

// REW's notes may say anything, but a misspelt command or a row of coefficients is not one.
bool mayBeNote(std::string_view line) {
  const auto holds = [line](auto word) { return findWord(line, word) != std::string_view::npos; };
  std::string_view rest = line;
  const bool preamp = (takeWord(rest, "Pre") || takeWord(rest, "Gain")) && holds("dB");
  const bool numbers = !isTitle(line) && std::ranges::count_if(line, isLetter) < 7 &&
                       std::ranges::count_if(line, [](char c) { return isIn(c, " \t,;"); }) >= 4;
  return takeWord(rest, "Notes") || !(preamp || numbers || (holds("ON ") && holds("Fc")));
}

// The file that an "Include:" line names, with every link resolved.
std::string includedPath(const Document& document, std::string_view line) {
  namespace fs = std::filesystem;
  if (!document.isFile()) document.refuse(line, "only a file may include others: use location");
  std::string_view written = document.lineAsWritten(line);  // "#" may be part of a name
  take(written, findWord(written, "Include"));
  take(written, written.find(':') + 1);
  std::string name(trimmed(written, " \t\""));
  std::ranges::replace(name, '\\', '/');
  try {
    const fs::path folder = fs::canonical(fs::absolute(document.name()).parent_path());
    const bool hasDrive = name.size() > 1 && name[1] == ':';
    const fs::path path = hasDrive ? fs::path() : fs::canonical(folder / name);
    if (std::ranges::mismatch(folder, path).in1 != folder.end()) {
      document.refuse(line, excerpt(name), " lies outside this file's folder: move it there");
    }
    return path;
  } catch (const fs::filesystem_error& error) {
    document.refuse(line, excerpt(name), " cannot be read: ", error.code().message());
  }
}

class Reader {
 public:
  Equalizer equalizer;

  // An included file begins with the channels that are selected, and what it selects ends with it.
  // NOLINTNEXTLINE(misc-no-recursion): no deeper than kMaxIncludeDepth
  void read(const Document& document, int depth, ChannelSelection channels) {
    bool seenFilter = false;
    bool seenCommand = depth > 0 && trimmed(document.contents()).empty();
    select(channels);
    // A command line has no easy way to write the end of a line.
    const std::string_view ends = document.isFile() ? "\n" : "\n;";
    for (std::string_view rest = document.contents(); takeAll(rest, ends), !rest.empty();) {
      const std::string_view whole = trimmed(takeUntil(rest, ends));
      const auto place = [&] { return concat(document.placeOf(whole), ": ", excerpt(whole)); };
      std::string_view line = whole;
      const Command command = takeCommand(line);
      const bool doesNothing = command == Command::Channel || command == Command::Idle;
      seenCommand |= command != Command::FreeText && (depth > 0 || !doesNothing);
      // REW's exports for each channel are often pasted together, with their notes.
      if (sameWord(whole, "Filter Settings file")) seenFilter = false;
      if (command == Command::Filter) {
        seenFilter = true;
        addBands(document, line, place());
      } else if (command == Command::Preamp) {
        block().preamp += readPreamp(document, line);
        if (std::abs(block().preamp) > kGainRange.highest) {
          document.refuse(line, "the preamp lies beyond ", kGainRange.highest, " dB");
        }
      } else if (command == Command::Delay) {
        block().delays.push_back(readDelay(document, line));
      } else if (command == Command::Channel) {
        channels = readChannels(document, line);
        channels.place = place();
        select(channels);
      } else if (command == Command::Include) {
        if (depth == kMaxIncludeDepth || ++includes_ > kMaxIncludes) {
          document.refuse(line, "the limit is ", kMaxIncludes, " included files, ",
                          kMaxIncludeDepth, " deep: does a file include itself?");
        }
        read(Document::ofFile(includedPath(document, line), kMaxFilterBytes), depth + 1, channels);
        select(channels);
      } else if (command == Command::Unsupported) {
        document.refuse(line, excerpt(line), " would change the result, and is not supported: ",
                        "only Preamp, Filter, Delay, Channel and Include lines are");
      } else if (command == Command::FreeText && !line.empty() &&
                 (seenFilter || !mayBeNote(line))) {
        document.refuse(line, excerpt(line), R"( is not a "Filter:" or "Preamp:" line)");
      }
      if (command != Command::FreeText && ++commands_ > kMaxCommands) {
        document.refuse(whole, "the limit is ", kMaxCommands, " commands");
      }
    }
    if (!seenCommand) document.refuse({}, R"(holds no "Filter:" or "Preamp:" line)");
  }

 private:
  Equalizer::Block& block() { return equalizer.blocks.back(); }

  void select(const ChannelSelection& channels) {
    if (!equalizer.blocks.empty() && block().isIdle()) equalizer.blocks.pop_back();
    if (equalizer.blocks.empty() || !block().channels.all || !channels.all) {
      equalizer.blocks.push_back({channels});
    }
  }

  void addBands(const Document& document, std::string_view arguments, const std::string& place) {
    for (Equalizer::Band& band : readBands(document, arguments)) {
      band.place = place;
      block().bands.push_back(std::move(band));
    }
    if (block().bands.size() > kMaxSections) {
      document.refuse(arguments, "the limit is ", kMaxSections, " filters");
    }
  }

  int includes_ = 0;
  int commands_ = 0;
};

}  // namespace

bool isEqualizer(const Document& document) {
  // "Filter: low-pass" and "Channel: left" may be titles above coefficients.
  bool otherCommand = false;
  bool coefficients = false;
  for (std::string_view rest = document.contents(); !document.isNpy() && !rest.empty();) {
    std::string_view line = trimmed(takeLine(rest));
    coefficients |= startsWithOneOf(line, "0123456789+-.[") || findWord(line, "biquad") == 0;
    const Command command = takeCommand(line);
    if (command == Command::Preamp) return true;
    if (command == Command::Filter && (takeWord(line, "ON") || takeWord(line, "OFF")) &&
        (line.empty() || !isLetter(line.front()))) {
      return true;
    }
    otherCommand |= command != Command::Filter && command != Command::FreeText;
  }
  return otherCommand && !coefficients;
}

Equalizer readEqualizer(const Document& document) {
  Reader reader;
  reader.read(document, 0, {});
  std::erase_if(reader.equalizer.blocks, [](const auto& block) { return block.isIdle(); });
  return std::move(reader.equalizer);
}

}  // namespace cudadsp::files
