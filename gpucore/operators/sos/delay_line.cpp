#include "gpucore/operators/sos/delay_line.h"

#include "gpucore/operators/sos/engine.h"
#include "gpucore/runtime/for_each.h"
#include "kernels/sos/delay.h"

namespace cudadsp {

void requireDelaysFit(const SosSet& filters, const StreamFormat& format) {
  const std::int64_t most = kMaxDelayNumbers / format.numbersPerFrame();
  if (filters.longestDelay() <= most) return;
  throw SettingError("a channel is delayed by ", filters.longestDelay(), " samples, and with ",
                     format.channels, " channels the limit is ", most);
}

DelayLine::DelayLine(Queue& queue, const SosSet& filters, const SosSettings& settings,
                     const StreamFormat& format)
    : queue_(queue),
      lanes_(static_cast<int>(format.numbersPerFrame())),
      longest_(filters.longestDelay()),
      startsSteady_(settings.start == FilterStart::Steady && !settings.zeroPhase),
      delays_(queue),
      rings_(queue, sizeof(double) * longest_ * lanes_),
      input_(queue) {
  std::vector<int> delays(format.channels);
  for (int channel = 0; channel < format.channels; ++channel) {
    delays[channel] = static_cast<int>(filters.delayOf(channel));
  }
  for (const int channel : settings.bypassChannels) delays.at(channel) = 0;
  delays_.assign(forEachLane(delays, lanes_));
}

SampleView DelayLine::inputFor(const SampleView& output, std::int64_t frames) {
  return scratchView(input_, output, lanes_, frames, output.type);
}

void DelayLine::run(const SampleView& input, const SampleView& output, std::int64_t frames) {
  if (position_ == 0) startLanes(input, 0, lanes_);
  for (const int channel : channelsToReset_) {
    startLanes(input, channel * input.lanesPerChannel(), input.lanesPerChannel());
  }
  channelsToReset_.clear();
  forEachInRows<std::int64_t>(queue_, frames, lanes_,
                              kernels::sos::Delay{input, output, frames, position_, lanes_,
                                                  delays_.as<int>(), rings_.as<double>()});
  position_ += frames;
}

void DelayLine::startLanes(const SampleView& input, int firstLane, int count) {
  forEach(queue_, longest_ * count,
          kernels::sos::DelayStart{startsSteady_ ? input : SampleView{}, lanes_, firstLane, count,
                                   rings_.as<double>()});
}

}  // namespace cudadsp
