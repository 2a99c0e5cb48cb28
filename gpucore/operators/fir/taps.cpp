#include "gpucore/operators/fir/taps.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "gpucore/operators/fir/resampling_chain.h"

namespace cudadsp::fir {
namespace {

void requireBounded(std::int64_t tapCount, const Filter& filter) {
  if (tapCount > kMaxTaps) {
    throw SettingError("taps: at the stream's rate and with their delays there are ", tapCount,
                       ", but must be from 1 to ", kMaxTaps);
  }
  if (filter.channels * std::max<std::int64_t>(tapCount, filter.up) <= kMaxTapsOverChannels) return;
  throw SettingError(tapCount, " taps with interpolation=", filter.up, " on ", filter.channels,
                     " channels: the larger of the two, times the channels, must be at most ",
                     kMaxTapsOverChannels);
}

void requireFit(const StreamFormat& input, const FirSettings& settings) {
  const int columns = settings.tapColumns;
  if (columns < 1 || settings.taps.size() % columns != 0 ||
      (!settings.imaginaryTaps.empty() && settings.imaginaryTaps.size() != settings.taps.size())) {
    throw SettingError("taps: ", settings.taps.size(), " real and ", settings.imaginaryTaps.size(),
                       " imaginary parts do not make ", columns, " whole columns");
  }
  if (columns == 1 || columns == input.channels || (columns == 4 && input.channels == 2)) return;
  const auto rows = std::ssize(settings.taps) / columns;
  throw SettingError("taps: their shape is [", rows, " taps][", columns, " channels], but the ",
                     "stream has channels=", input.channels, ": give one column, or one for each ",
                     "channel", input.channels == 2 ? ", or four for true stereo" : "",
                     rows == input.channels ? "; these look transposed" : "");
}

// Brings each column of a response from one rate to another, with `margin` more rows at each end.
std::vector<double> resampled(const std::vector<double>& response, int columns, Ratio ratio,
                              std::int64_t rows, std::int64_t margin) {
  if (response.empty()) return {};
  const auto queue = cpuDevice().makeQueue({});
  const StreamFormat format{StreamKind::Audio, SampleType::F64, columns, 1};
  ResamplingChain chain(*queue, format, planResampling(ratio, ResampleQuality::High), margin);
  std::vector<double> padded(chain.leadFrames() * columns);
  padded.insert(padded.end(), response.begin(), response.end());
  std::int64_t frames = std::ssize(padded) / columns;
  while (chain.outputFrames(frames) < rows + 2 * margin) frames += chain.latency() + 1;
  padded.resize(frames * columns);
  std::vector<double> result(chain.outputFrames(frames) * columns);
  chain.process({padded.data(), frames, format.type}, viewOf(result.data(), format.type, format));
  result.resize((rows + 2 * margin) * columns);
  return result;
}

// From [tap][column] to [column][tap], with the two parts of a complex tap side by side.
void arrange(Filter& filter, const std::vector<double>& real, const std::vector<double>& imaginary,
             double gain) {
  constexpr std::size_t kRowsInCache = 64;
  const std::size_t columns = filter.tapSets;
  const std::size_t rows = real.size() / columns;
  const std::size_t numbers = filter.numbersPerTap();
  filter.taps.resize(real.size() * numbers);
  for (std::size_t first = 0; first < rows; first += kRowsInCache) {
    for (std::size_t column = 0; column < columns; ++column) {
      for (std::size_t row = first; row < std::min(first + kRowsInCache, rows); ++row) {
        double* tap = &filter.taps[(column * rows + row) * numbers];
        tap[0] = gain * real[row * columns + column];
        if (filter.complexTaps) tap[1] = gain * imaginary[row * columns + column];
      }
    }
  }
}

Taps givenTaps(const StreamFormat& input, const FirSettings& settings) {
  requireFit(input, settings);
  const int columns = settings.tapColumns;
  Stage::validateTaps(settings.taps, columns);
  Filter filter{.up = settings.interpolation,
                .down = settings.decimation,
                .channels = input.channels,
                .tapSets = columns};
  filter.complexTaps = std::ranges::any_of(settings.imaginaryTaps, [](double x) { return x != 0; });
  if (filter.complexTaps) {
    if (!input.isComplex()) throw SettingError("taps: they are complex, which only IQ can take");
    Stage::validateTaps(settings.imaginaryTaps, columns);
  }
  const auto rows = std::ssize(settings.taps) / columns;
  requireBounded(rows, filter);
  const double rate = input.rate * filter.up;
  if (settings.tapsRate == 0 || settings.tapsRate == rate) {
    arrange(filter, settings.taps, settings.imaginaryTaps, settings.tapsRate == 0 ? 1 : filter.up);
    return {std::move(filter), static_cast<int>(rows)};
  }

  const double stretch = rate / settings.tapsRate;
  if (constexpr double kMostStretch = 1e4;
      !(stretch >= 1 / kMostStretch && stretch <= kMostStretch)) {
    throw SettingError("taps: their rate of ", settings.tapsRate, " Hz must be within a factor of ",
                       kMostStretch, " of the filter's ", rate, " Hz");
  }
  // The resampler rings before and after the response. Cutting that off would change the gain, so
  // the filter keeps it, and looks ahead by as much.
  constexpr double kRingingSamples = 72;
  const auto margin =
      static_cast<std::int64_t>(std::ceil(kRingingSamples * std::max(stretch, 1.0)));
  const Ratio ratio = ratioOfRates(settings.tapsRate, rate);
  const auto length =
      static_cast<std::int64_t>((__int128_t{rows} * ratio.up + ratio.down - 1) / ratio.down);
  requireBounded(length + 2 * margin, filter);
  arrange(filter, resampled(settings.taps, columns, ratio, length, margin),
          resampled(settings.imaginaryTaps, columns, ratio, length, margin), filter.up / stretch);
  filter.delay = static_cast<int>(margin);
  return {std::move(filter), static_cast<int>(length)};
}

Taps designedTaps(const StreamFormat& input, const FirSettings& settings) {
  const int common = std::gcd(settings.interpolation, settings.decimation);
  Taps taps{{.taps = {1},
             .up = settings.interpolation / common,
             .down = settings.decimation / common,
             .channels = input.channels}};
  Filter& filter = taps.filter;
  const FirDesign& design = settings.design;
  const bool typed = design.type != FilterType::None;
  const bool shaped = filter.up != filter.down && (design.attenuation || design.transition != 0);
  if (typed || shaped) {
    const double rate = input.rate * filter.up;
    DesignedFir designed = (typed ? designFir : designAntiAliasingFilter)(
        design, rate, std::min(input.rate, rate / filter.down) / 2);
    taps.warnings = std::move(designed.warnings);
    filter.taps = std::move(designed.taps);
  } else if (filter.up != filter.down) {
    filter.taps = designResamplingFilter(std::max(filter.up, filter.down));
  }
  for (double& tap : filter.taps) tap *= filter.up;
  filter.delay = filter.tapCount() / 2;
  requireBounded(filter.tapCount(), filter);
  return taps;
}

// Each output channel's filter is followed by its own of `delays`, whose taps are `spacing` apart.
void append(Filter& filter, const DelayFilters& delays, std::size_t count, int spacing) {
  const std::size_t length = delays.taps.size() / count;
  const auto tapCount = static_cast<std::int64_t>(filter.tapCount() + (length - 1) * spacing);
  requireBounded(tapCount, filter);
  const int sets = std::max(filter.tapSets, static_cast<int>(count));
  const std::size_t numbers = filter.numbersPerTap();
  std::vector<double> taps(sets * tapCount * numbers);
  for (int set = 0; set < sets; ++set) {
    const std::span source = filter.tapsOf(set % filter.tapSets);
    for (std::size_t lag = 0; lag < length; ++lag) {
      const double weight = delays.taps[set % count * length + lag];
      if (weight == 0) continue;
      double* target = &taps[(set * tapCount + lag * spacing) * numbers];
      for (std::size_t i = 0; i < source.size(); ++i) target[i] += weight * source[i];
    }
  }
  filter.taps = std::move(taps);
  filter.tapSets = sets;
  filter.delay += delays.lead * spacing;
}

void addDelays(Filter& filter, const std::vector<double>& delays) {
  if (delays.size() != 1 && std::ssize(delays) != filter.channels) {
    throw SettingError("delays: there are ", delays.size(),
                       ", but the stream has channels=", filter.channels,
                       ": give one, or one for each channel");
  }
  append(filter, designFractionalDelays(delays), delays.size(), filter.up);
}

// Leading zeros make each output wait for its nearest input, which a bypassed channel needs.
void waitForNearest(Filter& filter) {
  const int lead = filter.up / 2 - filter.delay;
  if (lead <= 0) return;
  DelayFilters none{std::vector<double>(lead + 1), lead};
  none.taps.back() = 1;
  append(filter, none, 1, 1);
}

bool needsDouble(const Filter& filter, const FirSettings& settings) {
  // A plain interpolator has a high gain too, but its input has no stopband to lie in.
  if (settings.taps.empty() && settings.design.type == FilterType::None) return false;
  for (int set = 0; set < filter.tapSets; ++set) {
    if (Stage::amplifiesRounding(filter.tapsOf(set), filter.down)) return true;
  }
  return false;
}

}  // namespace

Taps tapsFor(const StreamFormat& input, const FirSettings& settings, bool bypasses) {
  const bool given = !settings.taps.empty();
  if (given && settings.design.type != FilterType::None) {
    throw SettingError("taps and type: a filter has one source of taps");
  }
  Taps taps = given ? givenTaps(input, settings) : designedTaps(input, settings);
  Filter& filter = taps.filter;
  if (!settings.delays.empty()) addDelays(filter, settings.delays);
  if (bypasses) waitForNearest(filter);
  filter.type = {needsDouble(filter, settings) ? Precision::Double : precisionFor(input.type),
                 input.isComplex()};
  return taps;
}

}  // namespace cudadsp::fir
