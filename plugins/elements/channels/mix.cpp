#include <tuple>

#include "gpucore/format/channel_list.h"
#include "plugins/base/common_properties.h"
#include "plugins/base/element.h"
#include "plugins/base/idle_settings.h"
#include "plugins/common/caps.h"
#include "plugins/common/retune_event.h"
#include "plugins/elements/channels/speakers.h"

namespace cudadsp::gst {
namespace {

constexpr TextProperty kSelect{"select", "The channels to give, in order, from 0: \"5,0-3,0\""};
constexpr TextProperty kMatrix{
    "matrix", "A row of weights for each output channel: \"0.5,0.5; 0.5,-0.5\"", Change::Live};
constexpr TextProperty kLocation{"location", "A text or .npy file of the matrix", Change::Live};
constexpr TextProperty kBypassChannels{
    "bypass-channels", "Channels that keep their places while a square matrix mixes the others"};

// While playing, the one that was set last wins.
std::string_view sourceOf(const Settings& settings) {
  return lastSet({settings.source(kSelect), settings.source(kMatrix), settings.source(kLocation)});
}

bool hasMatrix(const Settings& settings) {
  return !sourceOf(settings).empty() && sourceOf(settings) != kSelect.name;
}

ChannelMap givenMap(const Settings& settings, std::size_t inputs) {
  const std::string_view source = sourceOf(settings);
  if (source == kSelect.name) return {parseChannelSequence(source, settings[kSelect])};
  if (source == kMatrix.name) return {.matrix = parseMatrix(source, settings[kMatrix], inputs)};
  return {.matrix = readMatrix(settings[kLocation], inputs),
          .name = concat(source, "=", settings[kLocation])};
}

ChannelMap mapFor(const Settings& settings, const StreamFormat& input, const StreamFormat& output) {
  if (sourceOf(settings).empty()) return mapBetween(input, output);
  const auto bypassed = parseChannelList(kBypassChannels.name, settings[kBypassChannels]);
  if (bypassed.empty() || !hasMatrix(settings)) return givenMap(settings, input.channels);
  return withBypass(givenMap(settings, input.channels - bypassed.size()), bypassed, input.channels);
}

// The input's format with the channels that downstream asks for.
StreamFormat layoutAskedFor(StreamFormat format, const GstCaps* downstream) {
  const int channels = channelsAskedFor(format, downstream);
  if (channels != format.channels) {
    const bool hasPlaces = format.kind == StreamKind::Audio || format.channelMask;
    format.channelMask = hasPlaces ? usualMask(channels) : std::nullopt;
    format.channels = channels;
  }
  format.channelMask = maskAskedFor(format, downstream);
  return format;
}

bool takes(const GstCaps* downstream, const StreamFormat& stream) {
  for (StoredFormat format : waysToStore(stream)) {
    for (const bool planar : {false, true}) {
      format.planar = planar;
      if (gst_caps_can_intersect(makeCaps(format).get(), downstream) != FALSE) return true;
    }
  }
  return false;
}

// The base makes any other type from floats.
SampleType typeFor(const StreamFormat& output, const Settings& settings,
                   const GstCaps* downstream) {
  const OutputFormat asked = settings[kOutputFormat];
  if (asked == OutputFormat::Auto) {
    return takes(downstream, output) ? output.type : floatTypeFor(output.type);
  }
  if (output.isSignal()) return outputTypeFor(asked, output);
  throw SettingError("output-format=", nameIn(kOutputFormatNames, asked),
                     ": a spectrum takes only auto");
}

// A mixer that knows the properties that its map came from, and fades when they change.
class ConfiguredMixer final : public ChannelMixer {
 public:
  ConfiguredMixer(const Setup& setup, const ChannelMap& map, const StreamFormat& output)
      : ChannelMixer(setup.queue, setup.input, map, output),
        recipe_(recipeOf(setup.settings)),
        selection_(map.select) {}

  // Empty if it began with a matrix.
  [[nodiscard]] const std::vector<int>& selection() const { return selection_; }

  void follow(const Settings& settings, bool wasHeard) {
    Recipe recipe = recipeOf(settings);
    if (recipe == recipe_) return;
    retune(mapFor(settings, inputFormat(), outputFormat()), wasHeard);
    recipe_ = std::move(recipe);
  }

 private:
  using Recipe = std::tuple<std::string_view, std::string, std::uint64_t>;

  // A file is read each time that it is named, since it may have changed.
  static Recipe recipeOf(const Settings& settings) {
    return {sourceOf(settings), settings[kMatrix], settings.setOrder(kLocation.name)};
  }

  Recipe recipe_;
  std::vector<int> selection_;
};

class ChannelMixElement final : public Element {
 public:
  using Element::Element;

  void start(const Settings& settings) override {
    const char* given = nullptr;
    for (const TextProperty& source : {kSelect, kMatrix, kLocation}) {
      if (settings[source].empty()) continue;
      if (given != nullptr) {
        throw SettingError(given, " and ", source.name, " are both set: a mix has one source");
      }
      given = source.name;
    }
    if (given == kSelect.name) parseChannelSequence(given, settings[kSelect]);
    parseChannelList(kBypassChannels.name, settings[kBypassChannels]);
  }

  // A matrix's output does not wait on downstream, and its file is read only once.
  [[nodiscard]] std::optional<StreamFormat> fixateOutput(const StreamFormat& input,
                                                         const Settings& settings,
                                                         const GstCaps* downstream) const override {
    if (hasMatrix(settings)) return std::nullopt;
    StreamFormat output = sourceOf(settings).empty()
                              ? layoutAskedFor(input, downstream)
                              : mixedFormatOf(input, givenMap(settings, input.channels));
    output.channelMask = maskAskedFor(output, downstream);
    output.type = typeFor(output, settings, downstream);
    return output;
  }

  std::unique_ptr<Operator> makeOperator(const Setup& setup) override {
    const StreamFormat layout = setup.output.value_or(setup.input);
    const ChannelMap map = mapFor(setup.settings, setup.input, layout);
    StreamFormat output = mixedFormatOf(setup.input, map);
    output.channelMask = setup.output ? layout.channelMask : maskAskedFor(output, setup.downstream);
    output.type = typeFor(output, setup.settings, setup.downstream);
    return std::make_unique<ConfiguredMixer>(setup, map, output);
  }

  void retune(const Run& run) override {
    auto& mixer = static_cast<ConfiguredMixer&>(run.op);
    // The mixer knows nothing of buffers that passed untouched.
    mixer.follow(run.settings, mixer.copiesAll() && hasGivenFrames());
  }

  // A tuner upstream tells the frequencies of all its channels, of which only some are left.
  void observeSerialized(const Run& run, GstEvent* event) override {
    StreamFormat tuned = run.op.inputFormat();
    std::vector<double> frequencies = retunedChannelFrequencies(event);
    const std::optional<double> center = retunedCenterFrequency(event);
    const std::vector<int>& selection = mixerOf(run.op).selection();
    if (selection.empty() || (frequencies.empty() && !center)) return;
    if (center) tuned.centerFrequency = center;
    if (!frequencies.empty()) tuned.channelFrequencies = std::move(frequencies);
    tuned = mixedFormatOf(tuned, {selection});
    if (tuned.channelFrequencies.empty()) return;
    retuned_ = makeRetuneEvent(tuned.channelFrequencies, tuned.centerFrequency);
  }

  void beforeProcess(const Run& /*run*/, std::int64_t /*inputFrames*/) override {
    if (retuned_) pushEvent(std::move(retuned_));
  }

  void stop() noexcept override { retuned_.reset(); }

  [[nodiscard]] std::vector<std::string> idleSettings(const Run& run) const override {
    return idleAmong(run.settings,
                     {{{kBypassChannels}, !hasMatrix(run.settings), "without a matrix"}});
  }

  [[nodiscard]] bool changesNothing(const Operator& op) const override {
    return mixerOf(op).copiesAll() && op.outputFormat().channelMask == op.inputFormat().channelMask;
  }

  [[nodiscard]] bool copiesSamples(const Operator& op) const override {
    return !mixerOf(op).selection().empty();
  }

  // Not the precision, so that a file of doubles links to what takes only floats.
  [[nodiscard]] std::vector<const char*> keptFields(const Settings& /*settings*/) const override {
    return {"rate"};
  }

 private:
  static const ConfiguredMixer& mixerOf(const Operator& op) {
    return static_cast<const ConfiguredMixer&>(op);
  }

  [[nodiscard]] bool hasGivenFrames() const {
    GstStructure* given = nullptr;
    g_object_get(owner(), "stats", &given, nullptr);
    const Owned<GstStructure> stats(given);
    guint64 frames = 0;
    gst_structure_get_uint64(stats.get(), "frames-out", &frames);
    return frames > 0;
  }

  Owned<GstEvent> retuned_;
};

}  // namespace

ElementInfo channelMixElement() {
  return {"cudachannelmix",
          "ChannelMix",
          "Channel selector and mixer",
          "Filter/Converter/Audio",
          "Selects or mixes the channels of audio, IQ or a spectrum, on CUDA or the CPU",
          {StreamKind::Audio, StreamKind::Iq, StreamKind::Spectrum},
          {StreamKind::Audio, StreamKind::Iq, StreamKind::Spectrum},
          {kSelect, kMatrix, kLocation, kBypassChannels, kOutputFormat},
          createElement<ChannelMixElement>};
}

}  // namespace cudadsp::gst
