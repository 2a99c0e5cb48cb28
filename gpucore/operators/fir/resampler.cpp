#include "gpucore/operators/fir/resampler.h"

#include <algorithm>
#include <cmath>

#include "gpucore/operators/fir/resampling_chain.h"
#include "gpucore/operators/samples/samples.h"

namespace cudadsp {
namespace {

Ratio ratioFor(const StreamFormat& input, double rate) {
  constexpr int kLargestRatio = 200'000;
  if (!std::isfinite(rate) || rate > input.rate * kLargestRatio ||
      rate * kLargestRatio < input.rate) {
    throw SettingError("rate=", rate, ": must be within a factor of ", kLargestRatio,
                       " of the input's ", input.rate, " Hz");
  }
  if (input.kind == StreamKind::Audio && rate != std::floor(rate)) {
    throw SettingError("rate=", rate, ": audio needs a whole rate");
  }
  return ratioOfRates(input.rate, rate);
}

}  // namespace

Resampler::Resampler(Queue& queue, const StreamFormat& input, const ResamplerSettings& settings)
    : BypassingOperator(queue, input),
      ratio_(ratioFor(input, settings.rate)),
      repeatsEdges_(settings.padding == ResamplePadding::Edge),
      floatType_(floatTypeFor(input.type)),
      edge_(queue, input.numbersPerFrame() * sampleBytes(floatType_)),
      padding_(queue),
      rest_(queue, input.numbersPerFrame() * sampleBytes(floatType_)) {
  StreamFormat output = input;
  output.type = outputTypeFor(settings.outputFormat, input);
  output.rate = settings.rate;
  setOutputFormat(output);
  bypass(settings.bypassChannels, ratio_);
  chain_ = std::make_unique<fir::ResamplingChain>(queue, input,
                                                  planResampling(ratio_, settings.quality));
}

Resampler::~Resampler() = default;

bool Resampler::filterWhole(const Input& input, const Output& output) {
  return !bypasses() && !repeatsEdges_ && outputFormat().type == floatType_ &&
         chain_->filterWhole(input, output);
}

std::int64_t Resampler::outputFrames(std::int64_t inputFrames) const {
  return chain_->outputFrames(inputFrames + (framesIn() == 0 ? chain_->leadFrames() : 0));
}

std::int64_t Resampler::latency() const { return chain_->latency(); }
std::int64_t Resampler::startAlignment() const { return chain_->period(); }

std::int64_t Resampler::runFrames() const {
  return static_cast<std::int64_t>((__int128_t{framesIn()} * ratio_.up + ratio_.down - 1) /
                                   ratio_.down);
}

void Resampler::keepEdge(const SampleView& frame) {
  if (!repeatsEdges_) return;
  fir::storeFrames(queue(), frame, viewOf(edge_.data(), floatType_, inputFormat()), inputFormat(),
                   1);
}

void Resampler::pad(std::int64_t frames) {
  constexpr std::int64_t kMostNumbers = 1 << 22;
  if (frames == 0) return;
  const StreamFormat& format = inputFormat();
  const std::int64_t most = std::min(kMostNumbers / format.numbersPerFrame(), frames);
  const SampleView padding = fir::scratchFrames(padding_, floatType_, format, most);
  if (repeatsEdges_) {
    SampleView edge = viewOf(edge_.data(), floatType_, format);
    edge.frameStride = 0;
    fir::storeFrames(queue(), edge, padding, format, most);
  } else {
    queue().clear(padding.data, most * format.numbersPerFrame() * sampleBytes(floatType_));
  }
  chain_->setCounting(false);
  for (; frames > 0; frames -= most) {
    const Input piece = fir::inputAt(padding, std::min(frames, most));
    chain_->process(piece,
                    viewOf(rest_.extend(chain_->outputFrames(piece.frames)), floatType_, format));
  }
  chain_->setCounting(true);
}

void Resampler::filter(const Input& input, const SampleView& target, std::int64_t /*frames*/) {
  const SampleView source = viewOf(input.data, input.type, inputFormat(), input.strides);
  if (framesIn() == 0) {
    keepEdge(source);
    pad(chain_->leadFrames());
  }
  chain_->process(input, target);
  keepEdge(source.from(input.frames - 1));
}

void Resampler::filterRest(const SampleView& target, std::int64_t frames) {
  while (rest_.frames() < frames) pad(latency() + 1);
  fir::storeFrames(queue(), viewOf(rest_.at(0), floatType_, inputFormat()), target, inputFormat(),
                   frames);
  rest_.drop(frames);
}

void Resampler::resetFilter() {
  chain_->reset();
  rest_.clear();
}

void Resampler::resetFilterChannel(int channel) {
  const StreamFormat& format = inputFormat();
  const std::size_t partBytes =
      format.numbersPerFrame() / format.channels * sampleBytes(floatType_);
  chain_->resetChannel(channel);
  clearChannel(queue(), edge_.data(), 1, format.channels, channel, partBytes);
  clearChannel(queue(), rest_.at(0), rest_.frames(), format.channels, channel, partBytes);
}

}  // namespace cudadsp
