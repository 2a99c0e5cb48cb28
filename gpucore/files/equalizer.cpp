#include "gpucore/files/equalizer.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "gpucore/design/iir_design.h"

namespace cudadsp::files {
namespace {

// Far beyond what any filter takes, and safe to convert.
constexpr double kEndlessDelay = 1e18;

// What is left of a band that is not below Nyquist.
std::optional<double> flatGain(const Equalizer::Band& band, double rate) {
  const auto* const filter = std::get_if<CookbookFilter>(&band.filter);
  if (filter == nullptr || filter->frequency < rate / 2) return std::nullopt;
  return gainAtDc(*filter);
}

Biquad sectionOf(const Equalizer::Band& band, double rate) {
  if (const auto* const given = std::get_if<Biquad>(&band.filter)) return *given;
  const double gain = flatGain(band, rate).value_or(0);
  try {
    return gain > 0 ? Biquad{.b0 = gain}
                    : designCookbook(std::get<CookbookFilter>(band.filter), rate);
  } catch (const SettingError& error) {
    throw SettingError(band.place, ": ", error.what());
  }
}

// What some blocks do to a channel.
struct Chain {
  Sos sos;
  double preamp = 0;
  double delay = 0;
};

Chain chainOf(const Equalizer::Block& block, double rate) {
  Chain chain{.preamp = block.preamp};
  for (const Equalizer::Band& band : block.bands) chain.sos.push_back(sectionOf(band, rate));
  // Equalizer APO rounds each line by itself.
  for (const auto& [length, inMilliseconds] : block.delays) {
    chain.delay += std::round(inMilliseconds ? rate * length / 1000 : length);
  }
  return chain;
}

Sos withPreamp(Sos sos, double preamp) {
  if (std::abs(preamp) > kGainRange.highest) {
    throw SettingError("the preamps of a channel add up to ", preamp, " dB, which lies beyond ",
                       kGainRange.highest, " dB");
  }
  if (sos.empty()) sos.emplace_back();
  const double factor = std::pow(10, preamp / 20);
  for (double* b : {&sos.front().b0, &sos.front().b1, &sos.front().b2}) *b *= factor;
  return sos;
}

}  // namespace

bool Equalizer::isPlain() const {
  return std::ranges::all_of(
      blocks, [](const Block& block) { return block.channels.all && block.delays.empty(); });
}

SosSet Equalizer::filtersFor(const StreamFormat& format) const {
  const StreamFormat treated = isPlain() ? StreamFormat{.rate = format.rate} : format;
  std::vector<Chain> chains(treated.channels);
  for (const Block& block : blocks) {
    const std::vector<int> channels = block.channels.in(treated);
    if (channels.empty()) continue;
    const Chain more = chainOf(block, format.rate);
    for (const int channel : channels) {
      Chain& chain = chains[channel];
      chain.sos.insert(chain.sos.end(), more.sos.begin(), more.sos.end());
      chain.preamp += more.preamp;
      chain.delay += more.delay;
      if (chain.sos.size() > kMaxSections) {
        throw SettingError(block.bands.back().place, ": the limit is ", kMaxSections,
                           " filters for a channel");
      }
    }
  }
  std::vector<Sos> filters;
  std::vector<std::int64_t> delays;
  for (Chain& chain : chains) {
    filters.push_back(withPreamp(std::move(chain.sos), chain.preamp));
    delays.push_back(static_cast<std::int64_t>(std::min(chain.delay, kEndlessDelay)));
  }
  if (std::ranges::max(delays) == 0) delays.clear();
  return {std::move(filters), std::move(delays)};
}

std::string Equalizer::warningFor(const StreamFormat& format) const {
  std::string warning;
  const auto add = [&](const std::string& more) {
    if (warning.find(more) == std::string::npos)
      warning += concat(warning.empty() ? "" : "; ", more);
  };
  for (const Block& block : blocks) {
    add(block.channels.warningFor(format));
    if (!block.channels.all && block.channels.in(format).empty()) continue;
    for (const Band& band : block.bands) {
      const std::optional<double> gain = flatGain(band, format.rate);
      if (!gain) continue;
      add(concat(band.place, " is not below the Nyquist frequency, ", format.rate / 2, " Hz, and ",
                 *gain == 1 ? "has no effect" : concat("becomes a gain of ", *gain)));
    }
  }
  return warning;
}

}  // namespace cudadsp::files
