#include "gpucore/operators/fir/channelizer.h"

#include "gpucore/design/fir_design.h"
#include "gpucore/runtime/dispatch.h"

namespace cudadsp {
namespace {

// The sums are direct, so the tail of a longer prototype would take hours.
constexpr int kMostGivenTapsPerChannel = 4096;

}  // namespace

Channelizer::Channelizer(Queue& queue, const StreamFormat& input,
                         const ChannelizerSettings& settings)
    : PolyphaseOperator(queue, input) {
  if (input.kind != StreamKind::Iq) throw FormatError("a channelizer takes IQ");
  if (input.channels != 1) {
    throw FormatError("the input has channels=", input.channels, ": a channelizer splits one");
  }
  kChannelRange.require("channels", settings.channels);
  kTapsPerChannelRange.require("taps-per-channel", settings.tapsPerChannel);
  const int oversample = settings.oversample;
  if (oversample != 1 && oversample != 2 && oversample != 4) {
    throw SettingError("oversample=", oversample, ": must be 1, 2 or 4");
  }
  if (settings.channels % oversample != 0) {
    throw SettingError("oversample=", oversample, ": must divide channels=", settings.channels);
  }
  const int hop = settings.channels / oversample;

  StreamFormat output = input;
  output.type = floatTypeFor(input.type);
  output.channels = settings.channels;
  output.rate /= hop;
  output.channelSpacing = input.rate / settings.channels;
  output.channelMask.reset();
  setOutputFormat(output);

  fir::Filter filter{.taps = settings.taps.empty()
                                 ? designBankPrototype(settings.channels, settings.tapsPerChannel,
                                                       oversample > 1 ? 2 : 1)
                                 : settings.taps,
                     .down = hop};
  validateTaps(filter.taps);
  if (filter.tapCount() > kMostGivenTapsPerChannel * settings.channels) {
    throw SettingError("taps: there are ", filter.tapCount(), " for ", settings.channels,
                       " channels, but must be at most ", kMostGivenTapsPerChannel, " for each");
  }
  // Every channel is kept, so nothing is decimated away.
  const bool needsDouble = amplifiesRounding(filter.taps, 1) ||
                           filter.tapCount() / settings.channels > fir::kLongestFloatSum;
  filter.type = {needsDouble ? Precision::Double : precisionFor(input.type), true};
  install(filter, Ending::WithTail,
          CUDADSP_DISPATCH(makeBankEngine, queue, filter, settings.channels));
}

}  // namespace cudadsp
