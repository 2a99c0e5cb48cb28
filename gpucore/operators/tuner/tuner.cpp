#include "gpucore/operators/tuner/tuner.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "gpucore/operators/samples/samples.h"
#include "gpucore/operators/tuner/receiver_group.h"

namespace cudadsp {
namespace {

using tuner::Member;
using tuner::ReceiverGroup;

// As far as ratioOfRates goes.
constexpr double kMostRatio = 1e6;
// In seconds. A live stream does not wait for the whole of a longer segment.
constexpr double kLongSegment = 0.01;

double outputRateOf(const TunerSettings& settings) {
  return settings.rate != 0 ? settings.rate : 2 * std::ranges::max(settings.bandwidths);
}

}  // namespace

void TunerSettings::validate() const {
  if (frequencies.empty() || std::ssize(frequencies) > kChannelRange.highest) {
    throw SettingError("frequencies: there are ", frequencies.size(), ", but must be from 1 to ",
                       kChannelRange.highest);
  }
  if (bandwidths.size() != 1 && bandwidths.size() != frequencies.size()) {
    throw SettingError("bandwidth: there are ", bandwidths.size(), " values for ",
                       frequencies.size(), " frequencies, but must be one, or one for each");
  }
  kTunerRateRange.require("rate", rate);
  for (const double bandwidth : bandwidths) {
    if (!(bandwidth > 0)) throw SettingError("bandwidth=", bandwidth, ": must be above 0 Hz");
    if (rate != 0 && bandwidth > rate) {
      throw SettingError("bandwidth=", bandwidth, " rate=", rate,
                         ": the rate must be at least the widest bandwidth");
    }
  }
}

Tuner::Tuner(Queue& queue, const StreamFormat& input, const TunerSettings& settings)
    : Operator(queue, input),
      inputCenter_(settings.centerFrequency ? settings.centerFrequency : input.centerFrequency),
      frequencies_(settings.frequencies),
      history_(queue, 2 * static_cast<std::size_t>(sampleBytes(floatTypeFor(input.type)))) {
  if (input.kind != StreamKind::Iq) throw FormatError("a tuner takes IQ");
  if (input.channels != 1) {
    throw FormatError("the input has channels=", input.channels, ": a tuner takes one");
  }
  settings.validate();
  if (!settings.mayLieOutside) requireInBand(frequencies_);
  const double rate = outputRateOf(settings);
  if (!(rate <= kMostRatio * input.rate && input.rate <= kMostRatio * rate)) {
    throw SettingError("rate=", rate, ": must be within a factor of ", kMostRatio,
                       " of the input's ", input.rate, " Hz");
  }
  StreamFormat output{StreamKind::Iq, floatTypeFor(input.type),
                      static_cast<int>(frequencies_.size()), rate, centerFrequency()};
  output.channelFrequencies = frequencies_;
  setOutputFormat(output);

  band_ = std::make_unique<tuner::Band>(tuner::Band{input.rate, ratioOfRates(input.rate, rate),
                                                    precisionFor(input.type), output.channels});
  makeGroups(settings);
  reach_ = groups_.back()->reach();
  outputsAtOnce_ = groups_.back()->outputsPerSegment();
  if (settings.live && static_cast<double>(outputsAtOnce_) > kLongSegment * rate) {
    outputsAtOnce_ = (outputsAtOnce_ + 1) / 2;
  }
  warnOfThoseOutside();
  tune();
}

Tuner::~Tuner() = default;

// From the widest receiver down, each group takes all that its transform serves.
void Tuner::makeGroups(const TunerSettings& settings) {
  const double least = ReceiverGroup::leastBandwidth(*band_, ReceiverGroup::kLargestSize);
  std::vector<Member> waiting;
  for (int channel = 0; channel < band_->channels; ++channel) {
    const double bandwidth = settings.bandwidths[settings.bandwidths.size() > 1 ? channel : 0];
    if (bandwidth < least || bandwidth > band_->rate) {
      throw SettingError("bandwidth=", bandwidth, ": for this input it must be from ", least,
                         " to ", band_->rate, " Hz");
    }
    waiting.push_back({channel, bandwidth});
  }
  while (!waiting.empty()) {
    const int size =
        ReceiverGroup::sizeFor(*band_, std::ranges::max(waiting, {}, &Member::bandwidth).bandwidth);
    const double narrowest = ReceiverGroup::leastBandwidth(*band_, size);
    std::vector<Member> served;
    for (const Member& member : std::exchange(waiting, {})) {
      (member.bandwidth < narrowest ? waiting : served).push_back(member);
    }
    groups_.push_back(std::make_unique<ReceiverGroup>(queue(), *band_, size, std::move(served)));
  }
}

std::optional<double> Tuner::offsetOf(double frequency) const {
  const double offset = frequency - inputCenter_.value_or(0);
  return std::abs(offset) <= inputFormat().rate / 2 ? std::optional(offset) : std::nullopt;
}

void Tuner::requireInBand(const std::vector<double>& frequencies) const {
  for (std::size_t i = 0; i < frequencies.size(); ++i) {
    // One that a retuned input has left behind may stay.
    if (offsetOf(frequencies[i]) || (band_ && frequencies[i] == frequencies_[i])) continue;
    const double center = inputCenter_.value_or(0);
    throw SettingError(
        "frequencies: number ", i + 1, " is ", frequencies[i], " Hz, but the input covers ",
        center - inputFormat().rate / 2, " to ", center + inputFormat().rate / 2, " Hz",
        inputCenter_ ? "" : ". Its caps have no center-frequency, so these are offsets");
  }
}

void Tuner::setFrequencies(const std::vector<double>& frequencies) {
  if (frequencies.size() != frequencies_.size()) {
    throw SettingError("frequencies: there are ", frequencies.size(),
                       ", but a running tuner keeps its ", frequencies_.size(), " channels");
  }
  requireInBand(frequencies);
  frequencies_ = frequencies;
  tune();
}

void Tuner::setCenterFrequency(double frequency) {
  if (!inputCenter_) return;
  inputCenter_ = frequency;
  warnOfThoseOutside();
  tune();
}

void Tuner::warnOfThoseOutside() {
  const auto outside =
      std::ranges::count_if(frequencies_, [&](double own) { return !offsetOf(own); });
  if (outside == 0) return;
  warn(concat("the input now lies around ", inputCenter_.value_or(0), " Hz, and no longer covers ",
              outside, " of the frequencies, which are silent"));
}

std::optional<double> Tuner::centerFrequency() const {
  return inputCenter_ && frequencies_.size() == 1 ? frequencies_.front() : inputCenter_;
}

void Tuner::tune() {
  std::vector<std::optional<double>> offsets;
  offsets.reserve(frequencies_.size());
  for (const double frequency : frequencies_) offsets.push_back(offsetOf(frequency));
  for (const auto& group : groups_) group->tune(offsets, band_->frameOf(framesOut()));
}

std::int64_t Tuner::outputsBefore(std::int64_t frame) const {
  const Ratio ratio = band_->ratio;
  return static_cast<std::int64_t>(
      (__int128_t{std::max<std::int64_t>(frame, 0)} * ratio.up + ratio.down - 1) / ratio.down);
}

// Outputs wait until they fill a segment of the largest transform, or half of one.
std::int64_t Tuner::outputFrames(std::int64_t inputFrames) const {
  return outputsBefore(framesIn() + inputFrames - reach_) / outputsAtOnce_ * outputsAtOnce_ -
         framesOut();
}

std::int64_t Tuner::latency() const { return band_->frameOf(outputsAtOnce_) + reach_ + 1; }

void Tuner::run(const Input& input, const Output& output, std::int64_t countedFrames) {
  const kernels::fir::Signal signal{.samples = viewOf(input.data, input.type, inputFormat()),
                                    .earlierFrames = static_cast<int>(history_.frames()),
                                    .frames = input.frames,
                                    .tally = queue().tally(),
                                    .earlierEnd = history_.at(history_.frames())};
  for (const auto& group : groups_) {
    group->run({signal, framesIn(), framesOut(), output.frames, output.data,
                group == groups_.back() ? countedFrames : 0});
  }
}

// The input is read where it lies, and only what later outputs need is kept.
void Tuner::onProcess(const Input& input, const Output& output) {
  const std::int64_t firstNeeded =
      band_->frameOf(framesOut() + output.frames) - reach_ - framesIn();
  const std::int64_t firstKept = std::max<std::int64_t>(firstNeeded, 0);
  if (output.frames > 0) run(input, output, firstKept);
  history_.drop(std::clamp<std::int64_t>(history_.frames() + firstNeeded, 0, history_.frames()));

  const std::int64_t kept = input.frames - firstKept;
  const std::byte* samples = viewOf(input.data, input.type, inputFormat()).from(firstKept).data;
  countNonFinite(queue(), {samples, input.type, true, kept});
  convertSamples(queue(),
                 {samples, input.type, history_.extend(kept), outputFormat().type, 2 * kept});
}

void Tuner::onDrain(const Output& output) { run({.type = outputFormat().type}, output, 0); }

void Tuner::onReset() {
  history_.clear();
  for (const auto& group : groups_) group->reset();
}

void Tuner::onResetChannel(int /*channel*/) {
  history_.clear();
  for (const auto& group : groups_) group->forgetNonFinite();
}

}  // namespace cudadsp
