#include "gpucore/operators/stft/metered.h"

#include <utility>

#include "gpucore/operators/samples/samples.h"

namespace cudadsp {

Metered::Metered(Queue& queue, const StreamFormat& input, StftSettings stft,
                 std::unique_ptr<Stft> inner, LevelMeter::Listener listener)
    : Operator(queue, input),
      stft_(std::move(stft)),
      inner_(std::move(inner)),
      listener_(std::move(listener)) {
  setOutputFormat(inner_ ? inner_->outputFormat() : input);
  // A meter may be asked for within a run, when it is too late to learn that cuFFT is missing.
  if (!inner_) static_cast<void>(LevelMeter(queue, input, stft_, {}, {}));
}

void Metered::setMeter(const std::optional<MeterSettings>& settings) {
  if (!settings) {
    meter_.reset();
  } else if (!meter_ || meter_->settings() != *settings) {
    meter_ = std::make_unique<LevelMeter>(queue(), inputFormat(), stft_, *settings, listener_);
  }
}

std::int64_t Metered::outputFrames(std::int64_t inputFrames) const {
  return inner_ ? inner_->outputFrames(inputFrames) : inputFrames;
}

std::int64_t Metered::latency() const { return inner_ ? inner_->latency() : 0; }

void Metered::onProcess(const Input& input, const Output& output) {
  if (inner_) {
    inner_->process(input, output);
  } else {
    const StreamFormat& format = inputFormat();
    countNonFinite(queue(),
                   {input.data, input.type, format.isComplex(), input.frames * format.channels});
    convertSamples(queue(), {input.data, input.type, output.data, format.type,
                             input.frames * format.numbersPerFrame()});
  }
  if (meter_) meter_->measure(input, framesIn());
}

std::int64_t Metered::runFrames() const {
  return framesOut() + (inner_ ? inner_->drainFrames() : 0);
}

void Metered::onDrain(const Output& output) { inner_->drain(output); }

void Metered::onReset() {
  if (inner_) inner_->reset();
  if (meter_) meter_->reset();
}

void Metered::onResetChannel(int channel) {
  if (inner_) inner_->resetChannel(channel);
  if (meter_) meter_->resetChannel(channel);
}

}  // namespace cudadsp
