#include "gpucore/operators/istft.h"

#include <algorithm>
#include <utility>

#include "gpucore/operators/fft/spectrum_input.h"
#include "gpucore/operators/samples/samples.h"

namespace cudadsp {
namespace {

const SpectrumFormat& requireInvertible(const StreamFormat& input) {
  const SpectrumFormat& spectrum = requireComplexSpectrum(input);
  if (spectrum.shape.size() > 1) {
    throw FormatError("the input spectrum has a shape of ", spectrum.shape.size(),
                      " axes: use cudafft inverse=true for it");
  }
  // It refuses a wrong count of bins, and should before a long envelope is made.
  static_cast<void>(isOnesided(spectrum, {{spectrum.fftSize}, {}}));
  return spectrum;
}

}  // namespace

Istft::Istft(Queue& queue, const StreamFormat& input)
    : Operator(queue, input),
      spectrum_(requireInvertible(inputFormat())),
      envelope_(spectrum_, precisionFor(input.type)),
      padding_(spectrum_.center ? spectrum_.fftSize / 2 : 0),
      lag_(std::max(spectrum_.hop + padding_ - spectrum_.fftSize, 0)),
      carried_{DeviceMemory(queue), DeviceMemory(queue)},
      headGains_(queue),
      tailGains_(queue) {
  setOutputFormat(signalFormatOf(input));
  const bool onesided = isOnesided(spectrum_, {{spectrum_.fftSize}, {}});
  synthesis_ = makeSynthesis(queue, {input, onesided, lag_, envelope_.synthesisWindow()});
  const std::size_t carriedBytes = overlapAt(0, 0).carriedFrames() * sizeof(double);
  for (DeviceMemory& sums : carried_) sums.reserve(carriedBytes * outputFormat().numbersPerFrame());
  tailGains_.reserve(carriedBytes);

  const std::vector<double> gains = envelope_.headGains();
  headGains_.assign(gains);
  if (padding_ < std::ssize(gains)) {
    lostAtStart_ = std::count(gains.begin() + padding_, gains.end(), 0.0);
  }
}

std::int64_t Istft::samplesAfter(std::int64_t slices) const {
  const std::int64_t finished = slices * spectrum_.hop - lag_ - padding_;
  return std::max(std::min(finished, length_.value_or(finished)), framesOut());
}

std::int64_t Istft::outputFrames(std::int64_t inputFrames) const {
  return samplesAfter(framesIn() + inputFrames) - framesOut();
}

std::int64_t Istft::runFrames() const {
  const std::int64_t covered = (framesIn() - 1) * spectrum_.hop + spectrum_.fftSize;
  return length_.value_or(framesIn() > 0 ? covered - padding_ - padding_ : 0);
}

std::int64_t Istft::latency() const {
  return (padding_ + lag_ + spectrum_.hop - 1) / spectrum_.hop;
}

// Samples past the first length may be gone, so a second one cannot be honoured.
void Istft::setSignalLength(std::int64_t samples) { length_ = length_.value_or(samples); }

Overlap Istft::overlapAt(std::int64_t slicesDone, std::int64_t samplesDone) const {
  return {.size = spectrum_.fftSize,
          .hop = spectrum_.hop,
          .channels = inputFormat().channels,
          .parts = spectrum_.iqSignal ? 2 : 1,
          .carried = slicesDone > 0 ? carried_[0].as<double>() : nullptr,
          .lag = lag_,
          .output = viewOf(nullptr, outputFormat().type, outputFormat()),
          .outputStart = padding_ + samplesDone - slicesDone * spectrum_.hop};
}

void Istft::onProcess(const Input& input, const Output& output) {
  const SampleView spectra = viewOf(input.data, input.type, inputFormat(), input.strides);
  const SampleView samples =
      viewOf(output.data, outputFormat().type, outputFormat(), output.strides);
  for (std::int64_t first = 0; first < input.frames;) {
    const std::int64_t slicesDone = framesIn() + first;
    const std::int64_t samplesDone = samplesAfter(slicesDone);
    Overlap overlap = overlapAt(slicesDone, samplesDone);
    overlap.slices = std::min(input.frames - first, Synthesis::kMostSlices);
    overlap.nextCarried = carried_[1].as<double>();
    overlap.output = samples.from(samplesDone - framesOut());
    overlap.outputFrames = samplesAfter(slicesDone + overlap.slices) - samplesDone;
    overlap.edgeGains = headGains_.as<double>();
    overlap.edgeStart = -slicesDone * overlap.hop;
    overlap.edgeEnd = overlap.edgeStart + overlap.size - overlap.hop;
    synthesis_->runOnView(spectra.from(first), overlap);
    std::swap(carried_[0], carried_[1]);
    first += overlap.slices;
  }
  if (output.frames > 0) warnOfLoss(lostAtStart_, "start", warnedOfStart_);
}

void Istft::onDrain(const Output& output) {
  if (!std::exchange(tailIsReady_, true)) prepareTail();
  Overlap overlap = overlapAt(framesIn(), framesOut());
  overlap.output = viewOf(output.data, outputFormat().type, outputFormat(), output.strides);
  overlap.outputFrames = output.frames;
  overlap.edgeGains = tailGains_.as<double>();
  overlap.edgeStart = -lag_;
  overlap.edgeEnd = overlap.size - overlap.hop;
  overlapAdd(queue(), {overlap});
}

void Istft::prepareTail() {
  // Earlier slices than these do not reach the tail.
  const auto slices = std::min<std::int64_t>(framesIn(), spectrum_.fftSize / spectrum_.hop + 1);
  if (slices != knownTailSlices_) {
    knownTailSlices_ = -1;  // in case the upload fails
    knownTail_ = envelope_.tailGains(slices, spectrum_.hop - lag_);
    tailGains_.assign(knownTail_);
    knownTailSlices_ = slices;
  }
  const std::int64_t first = overlapAt(framesIn(), framesOut()).outputStart + lag_;
  std::int64_t lost = drainFrames();
  for (std::int64_t i = first; i < std::min(first + drainFrames(), std::ssize(knownTail_)); ++i) {
    if (knownTail_[i] != 0) --lost;
  }
  warnOfLoss(lost, "end", warnedOfEnd_);
}

void Istft::warnOfLoss(std::int64_t samples, std::string_view where, bool& warned) {
  if (samples == 0 || std::exchange(warned, true)) return;
  warn(concat("zeros stand for ", samples, samples == 1 ? " sample" : " samples", " at the ", where,
              " of the signal, in no frame or only where its window is zero; center=true and a "
              "hop up to a quarter of the window keep every sample"));
}

SlotEdges::Gains Istft::gainsAtStart() const { return {-padding_, envelope_.headGains()}; }

SlotEdges::Gains Istft::gainsAtEnd(std::int64_t slices) const {
  return {slices * spectrum_.hop - lag_ - padding_,
          envelope_.tailGains(slices, spectrum_.hop - lag_)};
}

void Istft::onResetChannel(int channel) {
  const Overlap overlap = overlapAt(0, 0);
  clearChannel(queue(), carried_[0].data(), overlap.carriedFrames(), overlap.channels, channel,
               overlap.parts * sizeof(double));
}

void Istft::onReset() {
  length_.reset();
  tailIsReady_ = false;
}

}  // namespace cudadsp
