#include "gpucore/operators/waterfall/waterfall.h"

#include <algorithm>
#include <utility>

#include "gpucore/operators/waterfall/scrolling.h"
#include "gpucore/operators/waterfall/whole.h"

namespace cudadsp::waterfall {

Waterfall::Waterfall(Queue& queue, const StreamFormat& input, const WaterfallSettings& settings,
                     std::unique_ptr<Labels> labels)
    : Operator(queue, input),
      canvas_(queue, input, settings, std::move(labels)),
      channel_(settings.channel) {
  setOutputFormat(settings.outputFormat());
  if (input.centerFrequency) retune(*input.centerFrequency);
}

void Waterfall::retune(double centerFrequency, std::vector<double> channelFrequencies) {
  if (inputFormat().spectrum.iqSignal) centerFrequency_ = centerFrequency;
  if (std::ssize(channelFrequencies) != inputFormat().channels) return;
  retunedOffsets_ = std::move(channelFrequencies);
  for (double& offset : retunedOffsets_) offset -= centerFrequency;
}

std::optional<double> Waterfall::centerFrequency() const {
  if (!centerFrequency_) return std::nullopt;
  return *centerFrequency_ +
         (retunedOffsets_.empty() ? inputFormat().offsetOf(channel_) : retunedOffsets_[channel_]);
}

double Waterfall::samplesIn(std::int64_t frames) const {
  const auto step = static_cast<double>(inputFormat().samplesPerFrame());
  const double full = static_cast<double>(frames) * step;
  if (!signalLength_ || frames == 0 || inputFormat().spectrum.average == 1) return full;
  // A centred frame may lie on the signal's very end, and must still be drawn.
  return std::clamp(static_cast<double>(*signalLength_), full - step + 1, full);
}

bool Waterfall::takeOver(const Waterfall& previous) {
  if (previous.inputFormat() == inputFormat()) {
    centerFrequency_ = previous.centerFrequency_;
    retunedOffsets_ = previous.retunedOffsets_;
  }
  if (!canvas_.showsTheSameAs(previous.canvas_)) return false;
  const DeviceMemory spans(queue(), canvas_.cellMap().spansIn(previous.canvas_.cellMap()));
  return copyRows(previous, spans.as<CellSpan>());
}

void Waterfall::onReset() {
  endRun();
  signalLength_.reset();
  if (std::exchange(outlastsRun_, false)) return;
  canvas_.forgetLevels();
  canvas_.forgetPeaks();
  erase();
}

std::unique_ptr<Waterfall> makeWaterfall(Queue& queue, const StreamFormat& input,
                                         const WaterfallSettings& settings,
                                         std::unique_ptr<Labels> labels) {
  settings.validate(input);
  if (settings.mode == Mode::Whole) {
    return std::make_unique<WholeWaterfall>(queue, input, settings, std::move(labels));
  }
  return std::make_unique<ScrollingWaterfall>(queue, input, settings, std::move(labels));
}

}  // namespace cudadsp::waterfall
