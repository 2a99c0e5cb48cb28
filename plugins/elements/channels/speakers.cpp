#include "plugins/elements/channels/speakers.h"

// The channel mixer's header does not declare its linkage.
extern "C" {
#include <gst/audio/audio.h>
}

#include <algorithm>
#include <bit>
#include <memory>
#include <numeric>
#include <vector>

#include "plugins/common/caps.h"

namespace cudadsp::gst {
namespace {

// Downstream's choices for the same kind of stream, best first, without those of another rate if
// any has this one.
std::vector<const GstStructure*> choicesFor(const StreamFormat& format, const GstCaps* downstream) {
  const Owned<GstCaps> caps = makeCaps({format});
  const GstStructure* own = gst_caps_get_structure(caps.get(), 0);
  std::vector<const GstStructure*> ofKind;
  std::vector<const GstStructure*> ofRate;
  for (guint index = 0; index < gst_caps_get_size(downstream); ++index) {
    const GstStructure* choice = gst_caps_get_structure(downstream, index);
    if (gst_structure_has_name(choice, gst_structure_get_name(own)) == FALSE) continue;
    ofKind.push_back(choice);
    const GValue* rates = gst_structure_get_value(choice, "rate");
    if (rates == nullptr ||
        gst_value_intersect(nullptr, rates, gst_structure_get_value(own, "rate"))) {
      ofRate.push_back(choice);
    }
  }
  return ofRate.empty() ? ofKind : ofRate;
}

int nearestCount(const GstStructure* choice, int channels) {
  if (gst_structure_has_field(choice, "channels") == FALSE) return channels;
  const Owned<GstStructure> fixed(gst_structure_copy(choice));
  gst_structure_fixate_field_nearest_int(fixed.get(), "channels", channels);
  gst_structure_get_int(fixed.get(), "channels", &channels);
  return channels;
}

// None if the channels have no places.
std::vector<GstAudioChannelPosition> placesOf(const StreamFormat& format) {
  if (format.channels == 1 && format.channelMask.value_or(0) == 0) {
    return {GST_AUDIO_CHANNEL_POSITION_MONO};
  }
  const bool isStereo = format.kind == StreamKind::Audio && format.channels == 2;
  std::uint64_t mask = format.channelMask.value_or(isStereo ? 3 : 0);
  if (std::popcount(mask) != format.channels) return {};
  std::vector<GstAudioChannelPosition> places;
  for (; mask != 0; mask &= mask - 1) {
    places.push_back(static_cast<GstAudioChannelPosition>(std::countr_zero(mask)));
  }
  return places;
}

// GStreamer's mixer keeps its matrix to itself, but shows a column for each impulse.
Matrix stockMatrix(std::vector<GstAudioChannelPosition> from,
                   std::vector<GstAudioChannelPosition> to) {
  const auto inputs = static_cast<int>(from.size());
  const std::unique_ptr<GstAudioChannelMixer, decltype(&gst_audio_channel_mixer_free)> mixer(
      gst_audio_channel_mixer_new(GST_AUDIO_CHANNEL_MIXER_FLAGS_NONE, GST_AUDIO_FORMAT_F64, inputs,
                                  from.data(), static_cast<int>(to.size()), to.data()),
      gst_audio_channel_mixer_free);
  Matrix matrix{.values = std::vector<double>(from.size() * to.size()), .columns = from.size()};
  for (int input = 0; input < inputs; ++input) {
    std::vector<double> impulse(from.size());
    std::vector<double> column(to.size());
    impulse[input] = 1;
    gpointer source = impulse.data();
    gpointer target = column.data();
    gst_audio_channel_mixer_samples(mixer.get(), &source, &target, 1);
    for (std::size_t row = 0; row < to.size(); ++row)
      matrix.values[row * inputs + input] = column[row];
  }
  return matrix;
}

}  // namespace

int channelsAskedFor(const StreamFormat& input, const GstCaps* downstream) {
  const std::vector<const GstStructure*> choices = choicesFor(input, downstream);
  if (choices.empty()) return input.channels;
  // A first choice that a later one includes is there only to state a preference.
  const auto includesFirst = [&](const GstStructure* later) {
    return gst_structure_is_subset(choices.front(), later) != FALSE;
  };
  if (std::any_of(choices.begin() + 1, choices.end(), includesFirst)) {
    return nearestCount(choices.front(), input.channels);
  }
  std::vector<int> counts;
  counts.reserve(choices.size());
  for (const GstStructure* choice : choices) counts.push_back(nearestCount(choice, input.channels));
  // As audioconvert does, rather gain channels than lose any.
  return std::ranges::min(counts, {}, [&](int count) {
    return std::pair(count < input.channels, std::abs(count - input.channels));
  });
}

std::optional<std::uint64_t> maskAskedFor(const StreamFormat& output, const GstCaps* downstream) {
  const std::uint64_t own = output.channelMask.value_or(output.channels == 2 ? 3 : 0);
  std::optional<std::uint64_t> first;
  for (const GstStructure* choice : choicesFor(output, downstream)) {
    if (nearestCount(choice, output.channels) != output.channels) continue;
    guint64 mask = 0;
    if (gst_structure_get(choice, "channel-mask", GST_TYPE_BITMASK, &mask, nullptr) == FALSE ||
        mask == own) {
      return output.channelMask;
    }
    if (!first && (mask == 0 || std::popcount(mask) == output.channels)) first = mask;
  }
  return first ? first : output.channelMask;
}

std::optional<std::uint64_t> usualMask(int channels) {
  constexpr int kMostLoudspeakers = 8;
  if (channels <= 2 || channels > kMostLoudspeakers) return std::nullopt;
  return gst_audio_channel_get_fallback_mask(channels);
}

ChannelMap mapBetween(const StreamFormat& input, const StreamFormat& output) {
  const auto from = placesOf(input);
  const auto to = placesOf(output);
  const bool havePlaces = !from.empty() && !to.empty();
  if (input.channels == output.channels && (!havePlaces || from == to)) {
    std::vector<int> all(input.channels);
    std::iota(all.begin(), all.end(), 0);
    return {all};
  }
  if (input.channels == 1 && !havePlaces) return {std::vector(output.channels, 0)};
  if (havePlaces) return {.matrix = stockMatrix(from, to), .name = "the change of channels"};
  if (output.channels == 1) {
    return {.matrix = {.values = std::vector(input.channels, 1.0 / input.channels),
                       .columns = static_cast<std::size_t>(input.channels)},
            .name = "the change of channels"};
  }
  throw FormatError("the next element asks for ", output.channels, " channels in place of ",
                    input.channels, ", but ", from.empty() ? "the input's" : "its own",
                    " have no positions to mix by: set select or matrix");
}

}  // namespace cudadsp::gst
