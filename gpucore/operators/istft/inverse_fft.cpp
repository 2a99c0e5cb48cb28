#include "gpucore/operators/istft/inverse_fft.h"

#include <algorithm>
#include <cmath>

#include "gpucore/operators/fft/array_view.h"
#include "gpucore/operators/fft/spectrum_input.h"
#include "gpucore/operators/samples/samples.h"

namespace cudadsp {
namespace {

constexpr std::size_t kLargestFrameBytes = std::size_t{4} << 30;

std::string sizeSetting(const BlockShape& block) {
  const std::vector<int>& lengths = block.lengths();
  return concat(lengths.size() > 1 ? "shape=" : "size=",
                shapeText({lengths.begin(), lengths.end()}));
}

BlockShape originalBlock(const StreamFormat& input, const FftSettings& settings) {
  settings.validate();
  if (input.kind != StreamKind::Spectrum) {
    throw SettingError("inverse=true: the input must be a complex spectrum, not a signal");
  }
  const SpectrumFormat& spectrum = requireComplexSpectrum(input);
  if (spectrum.hop != spectrum.fftSize) {
    throw FormatError("the input spectrum has hop=", spectrum.hop,
                      " and fft-size=", spectrum.fftSize,
                      ": blocks must adjoin; use cudaistft for other frames");
  }
  const std::vector<int>& axes = settings.axes.empty() ? spectrum.axes : settings.axes;
  if (!spectrum.shape.empty()) return {spectrum.shape, axes};
  if (settings.shape.size() > 1) {
    BlockShape block(settings.shape, axes);
    if (block.samples() == spectrum.fftSize) return block;
  }
  return {{spectrum.fftSize}, axes};
}

BlockShape outputBlock(const BlockShape& original, bool onesided, const FftSettings& settings) {
  std::vector<int> lengths = settings.shape;
  if (lengths.empty()) {
    lengths = {settings.size.value_or(original.samples())};
    if (lengths[0] == original.samples()) return original;
  }
  std::vector<int> allowed = original.lengths();
  const int halved = original.axes().back();
  if (onesided && lengths.size() == allowed.size()) allowed[halved] = lengths[halved];
  if (lengths != allowed) {
    throw SettingError(sizeSetting({lengths, {}}), ": the spectrum was made with ",
                       sizeSetting(original), ", and only a one-sided axis can change its length");
  }
  return {lengths, original.axes()};
}

BlockShape usedBins(const BlockShape& stored, const BlockShape& wanted, int maxBins) {
  std::vector<int> lengths = stored.lengths();
  const int axis = stored.axes().back();
  lengths[axis] = std::min(lengths[axis], wanted.lengths()[axis]);
  if (maxBins > 0) lengths[axis] = std::min(lengths[axis], maxBins);
  return {lengths, stored.axes()};
}

StreamFormat formatOfBlocks(const StreamFormat& input, const BlockShape& block) {
  StreamFormat format = signalFormatOf(input);
  if (block.samples() == input.spectrum.fftSize) return format;
  format.rate = input.rate * block.samples() / input.spectrum.fftSize;
  if (const std::size_t bytes = format.frameBytes() * block.samples(); bytes > kLargestFrameBytes) {
    throw SettingError(sizeSetting(block), ": a block of ", input.channels, " channels takes ",
                       bytes, " bytes; the limit is ", kLargestFrameBytes);
  }
  if (format.rate != std::floor(format.rate)) {
    throw SettingError(sizeSetting(block), ": the rate would be ", format.rate,
                       " Hz, but audio needs a whole rate");
  }
  return format;
}

}  // namespace

InverseFft::InverseFft(Queue& queue, const StreamFormat& input, const FftSettings& settings)
    : Operator(queue, input),
      original_(originalBlock(input, settings)),
      onesided_(isOnesided(input.spectrum, original_)),
      block_(outputBlock(original_, onesided_, settings)),
      stored_(original_.spectrum(onesided_)),
      used_(usedBins(stored_, block_.spectrum(onesided_), settings.maxBins)),
      lastBlock_(queue) {
  setOutputFormat(formatOfBlocks(input, block_));
  StreamFormat chosen = input;
  SpectrumFormat& spectrum = chosen.spectrum;
  spectrum.norm = settings.norm.value_or(spectrum.norm);
  spectrum.shift = settings.shift.value_or(spectrum.shift);
  // Plain blocks are the slices of an inverse STFT that do not overlap, and its kernel spares the
  // pass that cuFFT needs for scaling.
  if (block_.lengths() == std::vector{spectrum.fftSize} && readsEveryBin()) {
    fused_ = makeFusedSynthesis(queue, {.input = chosen, .onesided = onesided_});
  }
  if (fused_) return;
  fft_ = std::make_unique<ArrayFft>(
      block_.makeFft(queue, {.kind = spectrum.iqSignal ? FftKind::Backward : FftKind::RealBackward,
                             .type = input.type,
                             .norm = spectrum.norm,
                             .onesided = onesided_,
                             .shift = spectrum.shift,
                             .countsNonFinite = readsEveryBin()}));
}

std::int64_t InverseFft::outputFrames(std::int64_t inputFrames) const {
  return std::clamp<std::int64_t>(length_ - framesOut(), 0, inputFrames * block_.samples());
}

// Keeps every sample whose time lies within the original signal.
void InverseFft::setSignalLength(std::int64_t samples) {
  const std::int64_t before = original_.samples();
  const std::int64_t after = block_.samples();
  length_ = samples / before * after + (samples % before * after + before - 1) / before;
}

void InverseFft::onProcess(const Input& input, const Output& output) {
  if (fused_) {
    fused_->run(input.data, {.slices = input.frames,
                             .size = block_.samples(),
                             .hop = block_.samples(),
                             .channels = inputFormat().channels,
                             .parts = outputFormat().isComplex() ? 2 : 1,
                             .output = viewOf(output.data, input.type, outputFormat()),
                             .outputFrames = output.frames});
    return;
  }
  if (!readsEveryBin()) {
    countNonFinite(queue(), {input.data, input.type, true,
                             input.frames * inputFormat().numbersPerFrame() / 2});
  }
  const std::int64_t whole = output.frames / block_.samples();
  const std::int64_t rest = output.frames % block_.samples();
  transform(input.data, whole, output.data);
  if (rest == 0) return;
  const std::size_t blockBytes = block_.samples() * outputFormat().frameBytes();
  lastBlock_.reserve(blockBytes);
  transform(static_cast<const std::byte*>(input.data) + whole * inputFormat().frameBytes(), 1,
            lastBlock_.data());
  queue().copy(static_cast<std::byte*>(output.data) + whole * blockBytes, lastBlock_.data(),
               rest * outputFormat().frameBytes());
}

void InverseFft::transform(const void* spectra, std::int64_t frames, void* signal) {
  const int channels = inputFormat().channels;
  fft_->run({spectra, frames * inputFormat().frameBytes(), used_.arrayShape(frames, channels),
             stored_.denseStrides(channels)},
            {signal, frames * block_.samples() * outputFormat().frameBytes(),
             block_.arrayShape(frames, channels), block_.interleavedStrides(channels)});
}

}  // namespace cudadsp
