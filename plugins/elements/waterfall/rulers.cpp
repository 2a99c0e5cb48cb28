#include "plugins/elements/waterfall/rulers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace cudadsp::waterfall {
namespace {

struct Prefix {
  double size;
  const char* name;
};

// Radio users count in MHz up to 10 GHz.
Prefix frequencyPrefix(double hertz) {
  if (hertz >= 1e10) return {1e9, "G"};
  if (hertz >= 1e6) return {1e6, "M"};
  return hertz >= 1e3 ? Prefix{1e3, "k"} : Prefix{1, ""};
}

Prefix timePrefix(double seconds) {
  if (seconds >= 1) return {1, ""};
  return seconds >= 1e-3 ? Prefix{1e-3, "m"} : Prefix{1e-6, "µ"};
}

std::string numberText(double value, std::chars_format format, int precision) {
  std::array<char, 64> digits{};
  char* end = std::to_chars(digits.begin(), digits.end(), std::abs(value), format, precision).ptr;
  return (value < 0 ? "−" : "") + std::string(digits.begin(), end);
}

std::string shortText(double value) { return numberText(value, std::chars_format::general, 10); }

// With the decimals that tell multiples of `step` apart.
std::string decimalText(double value, double step) {
  const auto decimals = static_cast<int>(std::ceil(-std::log10(step) - 1e-6));
  return numberText(value, std::chars_format::fixed, std::clamp(decimals, 0, 15));
}

std::string clockText(double seconds, bool withHours) {
  const std::int64_t whole = std::llround(std::abs(seconds));
  const auto field = [](std::int64_t count) { return concat(count < 10 ? ":0" : ":", count); };
  const std::string larger =
      withHours ? concat(whole / 3600, field(whole / 60 % 60)) : concat(whole / 60);
  return concat(seconds < 0 ? "−" : "", larger, field(whole % 60));
}

struct Step {
  double size;
  int parts;  // that minor ticks cut it into
};

// From far too fine for `span` to coarser than all of it.
std::vector<Step> decimalSteps(double span) {
  std::vector<Step> steps;
  for (const int decade : {-2, -1, 0, 1}) {
    const double power = std::pow(10, std::floor(std::log10(span)) + decade);
    steps.insert(steps.end(), {{power, 5}, {2 * power, 4}, {5 * power, 5}});
  }
  return steps;
}

std::vector<Step> clockSteps(double span) {
  std::vector<Step> steps;
  for (const double unit : {1.0, 60.0}) {
    steps.insert(steps.end(),
                 {{unit, 2}, {2 * unit, 2}, {5 * unit, 5}, {10 * unit, 2}, {30 * unit, 3}});
  }
  for (const Step& hours : decimalSteps(std::max(span / 3600, 100.0))) {
    steps.push_back({hours.size * 3600, 2});
  }
  return steps;
}

using Format = std::function<std::string(double value, double step)>;

// Multiples of the finest of `steps` whose labels have room.
std::vector<Tick> evenTicks(double from, double to, const std::vector<Step>& steps,
                            const Format& format, const Room& room) {
  const auto [low, high] = std::minmax(from, to);
  const auto step = std::ranges::find_if(steps, [&](const Step& candidate) {
    return candidate.size / (std::abs(to - from)) >=
           std::max(room(format(from, candidate.size)), room(format(to, candidate.size)));
  });
  std::vector<Tick> ticks;
  if (step == steps.end() || !(low < high)) return ticks;
  constexpr double kSlack = 1e-6;
  const double fine = step->size / step->parts;
  const double first = std::ceil(low / fine - kSlack);
  for (int i = 0; i <= high / fine + kSlack - first; ++i) {
    const double value = (first + i) * fine;
    const bool major = std::fmod(first + i, step->parts) == 0;
    ticks.push_back({(value - from) / (to - from), major ? format(value, step->size) : ""});
  }
  return ticks;
}

std::vector<Tick> decimalTicks(double from, double to, const Room& room) {
  return evenTicks(from, to, decimalSteps(std::abs(to - from)), decimalText, room);
}

double furthestOn(const FrequencyAxis& axis) { return std::max(-axis.lowest(), axis.highest()); }

// For an axis that spans decades: the roundest frequencies get the first claim to a label.
std::vector<Tick> decadeTicks(const FrequencyAxis& axis, const Room& room) {
  std::vector<Tick> ticks;
  const auto offer = [&](double hertz, bool wantsLabel) {
    if (hertz < axis.lowest() || hertz > axis.highest()) return;
    const Prefix prefix = frequencyPrefix(std::abs(hertz));
    Tick tick{axis.placeOf(hertz), shortText(hertz / prefix.size) + prefix.name};
    const double needed = room(tick.text);
    for (const Tick& other : ticks) {
      const double distance = std::abs(other.place - tick.place);
      if (distance < room("") / 12) return;
      if (!other.text.empty() && distance < (needed + room(other.text)) / 3) wantsLabel = false;
    }
    if (!wantsLabel) tick.text.clear();
    ticks.push_back(std::move(tick));
  };
  offer(0, true);
  const auto topDecade = static_cast<int>(std::floor(std::log10(furthestOn(axis))));
  for (const int digit : {1, 2, 5, 3, 4, 6, 7, 8, 9}) {
    for (int decade = topDecade; decade > topDecade - 10; --decade) {
      const bool wantsLabel = digit <= 2 || digit == 5 || !axis.isLogarithmic();
      offer(digit * std::pow(10, decade), wantsLabel);
      offer(-digit * std::pow(10, decade), wantsLabel);
    }
  }
  return ticks;
}

}  // namespace

std::string frequencyText(double hertz, std::string_view unit) {
  const Prefix prefix = frequencyPrefix(std::abs(hertz));
  return concat(shortText(hertz / prefix.size), " ", prefix.name, unit);
}

Ruler frequencyRuler(const FrequencyAxis& axis, const std::vector<Tuning>& tunings,
                     const Room& room) {
  // Absolute frequencies would take more than seven digits where the band is narrower.
  constexpr double kNarrowestShareOfCentre = 1e-5;
  double centre = tunings.size() == 1 ? tunings[0].frequency.value_or(0) : 0;
  std::string name = tunings.size() == 1 ? "Frequency" : "Offset from the tuned frequency";
  const double span = axis.highest() - axis.lowest();
  if (centre != 0 && (!axis.isEven() || span < std::abs(centre) * kNarrowestShareOfCentre)) {
    name = "Offset from " + frequencyText(centre);
    centre = 0;
  }
  if (!axis.isEven() && axis.highest() > 3 * axis.lowest() && axis.lowest() < 3 * axis.highest()) {
    return {name + " (Hz)", decadeTicks(axis, room)};
  }

  const Prefix prefix = frequencyPrefix(std::abs(centre) + furthestOn(axis));
  Ruler ruler{concat(name, " (", prefix.name, "Hz)"),
              decimalTicks((centre + axis.lowest()) / prefix.size,
                           (centre + axis.highest()) / prefix.size, room)};
  for (Tick& tick : ruler.ticks) tick.place = axis.placeOf(axis.lowest() + tick.place * span);
  return ruler;
}

Ruler timeRuler(double startSeconds, double endSeconds, const Room& room) {
  const double furthest = std::max(std::abs(startSeconds), std::abs(endSeconds));
  const double span = std::abs(endSeconds - startSeconds);
  if (furthest < 120 || span < 10) {
    const Prefix prefix = timePrefix(furthest);
    return {concat("Time (", prefix.name, "s)"),
            decimalTicks(startSeconds / prefix.size, endSeconds / prefix.size, room)};
  }
  const bool withHours = furthest >= 3600;
  const auto format = [&](double seconds, double /*step*/) {
    return clockText(seconds, withHours);
  };
  return {withHours ? "Time (h:min:s)" : "Time (min:s)",
          evenTicks(startSeconds, endSeconds, clockSteps(span), format, room)};
}

Ruler levelRuler(const DbSpan& levels, std::string_view unit, const Room& room) {
  return {std::string(unit), decimalTicks(levels.lowest, levels.highest, room)};
}

}  // namespace cudadsp::waterfall
