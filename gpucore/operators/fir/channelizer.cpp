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

  StreamFormat output = input;
  output.type = floatTypeFor(input.type);
  output.channels = settings.channels;
  output.rate /= settings.channels;
  output.channelSpacing = output.rate;
  output.channelMask.reset();
  setOutputFormat(output);

  fir::Filter filter{.taps = settings.taps.empty()
                                 ? designBankPrototype(settings.channels, settings.tapsPerChannel)
                                 : settings.taps,
                     .down = settings.channels};
  validateTaps(filter.taps);
  if (filter.tapCount() > kMostGivenTapsPerChannel * settings.channels) {
    throw SettingError("taps: there are ", filter.tapCount(), " for ", settings.channels,
                       " channels, but must be at most ", kMostGivenTapsPerChannel, " for each");
  }
  // Every channel is kept, so nothing is decimated away.
  const bool needsDouble = amplifiesRounding(filter.taps, 1) ||
                           filter.tapCount() / settings.channels > fir::kLongestFloatSum;
  filter.type = {needsDouble ? Precision::Double : precisionFor(input.type), true};
  install(filter, Ending::WithTail, CUDADSP_DISPATCH(makeBankEngine, queue, filter));
}

}  // namespace cudadsp
