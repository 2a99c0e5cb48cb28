// Whether a map fits a stream, and what it makes of the stream's format.
#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <ranges>
#include <utility>

#include "gpucore/format/channel_list.h"
#include "gpucore/operators/channels/mixer.h"

namespace cudadsp {
namespace {

constexpr std::size_t kMostWeights = std::size_t{1} << 26;

std::string shapeOf(const ChannelMap& map) {
  return concat(map.matrix.planes > 1 ? concat(map.matrix.planes, " x ") : "", map.outputs(), " x ",
                map.matrix.columns);
}

void requireFewEnough(const ChannelMap& map, std::size_t weights) {
  if (weights <= kMostWeights) return;
  throw SettingError(map.name, ": has ", weights, " weights; the limit is ", kMostWeights);
}

void requireShape(const StreamFormat& input, const ChannelMap& map) {
  const Matrix& matrix = map.matrix;
  const bool hasPlanes = matrix.planes > 1;
  const std::string shape = shapeOf(map);
  if (hasPlanes && !input.isSignal()) {
    if (std::cmp_equal(matrix.planes, input.spectrum.bins) &&
        std::cmp_equal(matrix.columns, input.channels)) {
      return;
    }
    throw SettingError(map.name, ": the matrix is ", shape, ", but a spectrum of ",
                       input.spectrum.bins, " bins and ", input.channels,
                       " channels needs [bin][out][in] = ", input.spectrum.bins, " x ",
                       map.outputs(), " x ", input.channels);
  }
  if (hasPlanes || std::cmp_not_equal(matrix.columns, input.channels)) {
    const bool isTransposed = !hasPlanes && std::cmp_equal(map.outputs(), input.channels);
    throw SettingError(map.name, ": the matrix is ", shape, ", but a stream of ", input.channels,
                       " channels needs [out][in] = ", map.outputs(), " x ", input.channels,
                       isTransposed ? "; if it is [in][out], transpose it" : "");
  }
}

void requireMatrix(const StreamFormat& input, const ChannelMap& map) {
  const Matrix& matrix = map.matrix;
  const std::size_t size = matrix.values.size();
  if (size == 0 || matrix.columns * matrix.planes == 0 ||
      size % (matrix.columns * matrix.planes) != 0 ||
      (!matrix.imaginary.empty() && matrix.imaginary.size() != size)) {
    throw SettingError(map.name, ": needs one or more whole rows of weights");
  }
  if (!input.isSignal() && !input.isComplex()) {
    throw SettingError(map.name, ": a spectrum must have output=complex to be mixed");
  }
  requireShape(input, map);
  requireFewEnough(map, size);
  const auto isFinite = [](double weight) { return std::isfinite(weight); };
  if (!std::ranges::all_of(matrix.values, isFinite) ||
      !std::ranges::all_of(matrix.imaginary, isFinite)) {
    throw SettingError(map.name, ": the weights must be finite");
  }
  if (!input.isComplex() &&
      std::ranges::any_of(matrix.imaginary, [](double w) { return w != 0; })) {
    throw SettingError(map.name, ": complex weights need IQ or a spectrum, but the input is audio");
  }
}

// Channels keep their places if they keep their order. One alone is mono.
std::optional<std::uint64_t> maskOf(const StreamFormat& input, const ChannelMap& map) {
  const bool isInOrder =
      std::ranges::adjacent_find(map.select, std::greater_equal<>()) == map.select.end();
  if (std::cmp_equal(map.outputs(), input.channels)) return input.channelMask;
  std::uint64_t places = input.channelMask.value_or(0);
  if (map.select.size() < 2 || !isInOrder || std::popcount(places) != input.channels) return {};
  std::uint64_t mask = 0;
  for (int channel = 0; places != 0; ++channel, places &= places - 1) {
    if (std::ranges::binary_search(map.select, channel)) mask |= places & ~(places - 1);
  }
  return mask;
}

// Behind a filter bank or a tuner, each selected channel keeps its frequency, and one alone is the
// new centre. A mix of them has none.
void describeFrequencies(const StreamFormat& input, const std::vector<int>& select,
                         StreamFormat& output) {
  const bool areKnown = input.channelSpacing != 0 || !input.channelFrequencies.empty();
  if (!areKnown || std::ranges::equal(select, std::views::iota(0, input.channels))) return;
  output.channelSpacing = 0;
  output.channelFrequencies.clear();
  for (const int channel : select) {
    output.channelFrequencies.push_back(input.centerFrequency.value_or(0) +
                                        input.offsetOf(channel));
  }
  if (select.size() == 1 && input.centerFrequency) {
    output.centerFrequency = output.channelFrequencies.front();
  }
}

}  // namespace

ChannelMap withBypass(const ChannelMap& map, const std::vector<int>& bypassed, int channels) {
  requireChannelsBelow("bypass-channels", bypassed, channels);
  std::vector<std::size_t> mixed;
  for (int channel = 0; channel < channels; ++channel) {
    if (!std::ranges::binary_search(bypassed, channel)) mixed.push_back(channel);
  }
  const Matrix& given = map.matrix;
  if (given.columns != mixed.size() || map.outputs() != mixed.size()) {
    throw SettingError(map.name, ": the matrix is ", shapeOf(map), ", but a stream of ", channels,
                       " channels with ", bypassed.size(), " in bypass-channels needs ",
                       mixed.size(), " x ", mixed.size());
  }
  const std::size_t side = channels;
  requireFewEnough(map, given.planes * side * side);
  const auto spread = [&](const std::vector<double>& weights, double own) {
    std::vector<double> all(weights.empty() ? 0 : given.planes * side * side);
    auto weight = weights.begin();
    for (std::size_t plane = 0; plane < all.size(); plane += side * side) {
      for (const int channel : bypassed) all[plane + channel * (side + 1)] = own;
      for (const std::size_t row : mixed) {
        for (const std::size_t column : mixed) all[plane + row * side + column] = *weight++;
      }
    }
    return all;
  };
  return {.matrix = {spread(given.values, 1), spread(given.imaginary, 0), side, given.planes},
          .name = map.name};
}

StreamFormat mixedFormatOf(const StreamFormat& input, const ChannelMap& map) {
  if (input.kind == StreamKind::Video) throw FormatError("pictures have no channels");
  StreamFormat output = input;
  if (map.select.empty()) {
    requireMatrix(input, map);
    output.type = floatTypeFor(input.type);
  } else {
    requireChannelsBelow("select", map.select, input.channels);
  }
  if (std::cmp_greater(map.outputs(), kChannelRange.highest)) {
    throw SettingError(map.select.empty() ? map.name : "select", ": gives ", map.outputs(),
                       " channels; the limit is ", kChannelRange.highest);
  }
  output.channels = static_cast<int>(map.outputs());
  output.channelMask = maskOf(input, map);
  describeFrequencies(input, map.select, output);
  return output;
}

}  // namespace cudadsp
