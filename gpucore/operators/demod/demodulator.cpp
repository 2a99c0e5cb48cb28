#include "gpucore/operators/demodulator.h"

#include <cmath>
#include <utility>

#include "gpucore/operators/demod/detectors.h"
#include "gpucore/operators/demod/leveller.h"

namespace cudadsp {
namespace {

StreamFormat audioFormatFor(const StreamFormat& input, const DemodSettings& settings) {
  if (input.kind != StreamKind::Iq) throw FormatError("a demodulator takes IQ");
  if (input.rate != std::floor(input.rate)) {
    throw FormatError("the input has rate=", input.rate,
                      ", but audio needs a whole rate: put cudaresample rate=",
                      std::ceil(input.rate), " before it");
  }
  const int channels = input.channels * settings.outputsPerChannel();
  if (channels > kChannelRange.highest) {
    throw SettingError("mode=", kDemodModeNames.at(static_cast<std::size_t>(settings.mode)), ": ",
                       input.channels, " channels would become ", channels, "; the limit is ",
                       kChannelRange.highest);
  }
  return {StreamKind::Audio, floatTypeFor(input.type), channels, input.rate};
}

std::unique_ptr<Operator> makeDetector(const demod::DetectorSetup& setup) {
  if (setup.settings.mode == DemodMode::FmStereo) return makeStereoDecoder(setup);
  return setup.settings.isSideband() ? makeSidebandDetector(setup) : makeSampleDetector(setup);
}

}  // namespace

Demodulator::Demodulator(Queue& queue, const StreamFormat& input, const DemodSettings& settings,
                         ActivityListener listener)
    : Operator(queue, input) {
  kDeviationRange.require("deviation", settings.deviation);
  kDeemphasisRange.require("deemphasis", settings.deemphasis);
  kSquelchRange.require("squelch", settings.squelch);
  setOutputFormat(audioFormatFor(input, settings));
  demod::DetectorSetup setup{queue, input, outputFormat(), settings};
  if (settings.squelches() || settings.agc)
    leveller_ = std::make_unique<demod::Leveller>(setup, std::move(listener));
  setup.leveller = leveller_.get();
  detector_ = makeDetector(setup);
  alignment_ = leveller_ ? leveller_->blockFrames() : demod::alignmentFor(settings, input.rate);
}

Demodulator::~Demodulator() = default;

bool Demodulator::squelches() const { return leveller_ && leveller_->squelches(); }

void Demodulator::setSquelch(double level) {
  kSquelchRange.require("squelch", level);
  if (!squelches() || level == kSquelchRange.lowest) {
    throw SettingError("squelch=", level, ": a running demodulator cannot turn it on or off");
  }
  leveller_->setSquelch(level);
}

std::int64_t Demodulator::outputFrames(std::int64_t inputFrames) const {
  const std::int64_t detected = detector_->outputFrames(inputFrames);
  if (!leveller_) return detected;
  return leveller_->readyFrames(detector_->framesOut() + detected) - framesOut();
}

std::int64_t Demodulator::latency() const {
  return detector_->latency() + (leveller_ ? leveller_->latency() : 0);
}

std::int64_t Demodulator::memoryFrames() const {
  return detector_->memoryFrames() + (leveller_ ? leveller_->memoryFrames() : 0);
}

std::int64_t Demodulator::startAlignment() const { return alignment_; }

void Demodulator::onProcess(const Input& input, const Output& output) {
  if (!leveller_) {
    detector_->process(input, output);
    return;
  }
  detector_->process(input, leveller_->roomForAudio(detector_->outputFrames(input.frames)));
  leveller_->decide(false);
  leveller_->write(output);
}

void Demodulator::onDrain(const Output& output) {
  if (!leveller_) {
    detector_->drain(output);
    return;
  }
  detector_->drain(leveller_->roomForAudio(detector_->drainFrames()));
  leveller_->decide(true);
  leveller_->write(output);
}

void Demodulator::onReset() {
  detector_->reset();
  if (leveller_) leveller_->reset();
}

void Demodulator::onResetChannel(int channel) {
  detector_->resetChannel(channel);
  if (leveller_) leveller_->resetChannel(channel);
}

}  // namespace cudadsp
