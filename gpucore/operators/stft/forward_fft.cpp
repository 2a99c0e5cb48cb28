#include "gpucore/operators/stft/forward_fft.h"

#include "gpucore/runtime/for_each.h"
#include "kernels/fft/array_launches.h"
#include "kernels/framing/gather.h"

namespace cudadsp {
namespace {

std::unique_ptr<SliceTransform> fusedFor(Queue& queue, const StreamFormat& input,
                                         const SpectrumFormat& spectrum) {
  // From here on, cuFFT is the faster where it needs no pass before or after it.
  constexpr int kLongBlock = 8192;
  const int size = spectrum.fftSize;
  const double scale = normScale(spectrum.norm, false, size);
  const bool bare = input.channels == 1 && isFloat(input.type) && scale == 1 && !spectrum.shift;
  const bool twoSided = !input.isComplex() && spectrum.bins != size / 2 + 1;
  if (twoSided || size > kLongestFusedTransform || (bare && size >= kLongBlock && size % 1024 == 0))
    return nullptr;
  return makeFusedTransform(queue, {.precision = precisionFor(input.type),
                                    .iq = input.isComplex(),
                                    .channels = input.channels,
                                    .type = input.type,
                                    .hop = size,
                                    .window = std::vector<double>(size, scale),
                                    .shift = spectrum.shift && input.isComplex()});
}

}  // namespace

ForwardFft::ForwardFft(Queue& queue, const StreamFormat& input, const FftSettings& settings)
    : Operator(queue, input),
      format_(announce(settings)),
      block_(settings.block()),
      framer_(queue, input, {block_.samples(), block_.samples(), Edges::PadLast}),
      rows_(queue) {
  if (block_.lengths().size() == 1) fused_ = fusedFor(queue, input, format_.spectrum);
  if (fused_) return;
  fft_ = std::make_unique<ArrayFft>(
      block_.makeFft(queue, {.kind = input.isComplex() ? FftKind::Forward : FftKind::RealForward,
                             .type = format_.type,
                             .norm = format_.spectrum.norm,
                             .onesided = settings.onesided,
                             .shift = format_.spectrum.shift}));
}

// Comes before any allocation, so that a frame past the limit is refused at once.
const StreamFormat& ForwardFft::announce(const FftSettings& settings) {
  settings.validate();
  const BlockShape block = settings.block();
  StreamFormat format = inputFormat();
  if (!format.isSignal()) {
    throw SettingError("inverse=false: the input must be audio or IQ, not a spectrum");
  }
  const bool onesided = settings.onesided && !format.isComplex();
  format.spectrum = {
      .bins = block.spectrum(onesided).samples(),
      .fftSize = block.samples(),
      .hop = block.samples(),
      .iqSignal = format.isComplex(),
      .shift = settings.shift.value_or(false) && (!onesided || block.axes().size() > 1),
      .window = {.kind = WindowKind::Rectangular},
      .center = false,
      .norm = settings.norm.value_or(FftNorm::Backward)};
  block.describe(format.spectrum);
  format.kind = StreamKind::Spectrum;
  format.type = floatType(precisionFor(format.type));
  setOutputFormat(format);
  return outputFormat();
}

std::int64_t ForwardFft::outputFrames(std::int64_t inputFrames) const {
  return framer_.slicesAfter(framesIn() + inputFrames) - framesOut();
}

void ForwardFft::onProcess(const Input& input, const Output& output) {
  if (fused_) return fused_->run(framer_.push(input), output.data);
  const auto [slices, carry] = framer_.push(input);
  auto* spectra = static_cast<std::byte*>(output.data);
  // The row check needs a bin that every sample goes into.
  const SlicesInPlace inPlace =
      block_.transformsEveryAxis() ? slicesInPlace(slices) : SlicesInPlace{};
  gatherAndTransform(slices.subset(0, slices.count - inPlace.count), spectra);
  if (inPlace.count > 0) {
    spectra += inPlace.first * format_.frameBytes();
    transform(inPlace.data, inPlace.count, spectra);
    const SampleRange samples{inPlace.data, format_.type, inputFormat().isComplex(),
                              inPlace.count * slices.size};
    runPass(queue(), kernels::fft::RowCheck{samples, spectra, inPlace.count, slices.size,
                                            format_.spectrum.bins, queue().tally()});
  }
  carrySamples(queue(), carry);
}

void ForwardFft::onDrain(const Output& output) {
  if (fused_) return fused_->run(framer_.drain(output.frames), output.data);
  gatherAndTransform(framer_.drain(output.frames).slices, static_cast<std::byte*>(output.data));
}

std::size_t ForwardFft::signalBytes(std::int64_t slices) const {
  return slices * block_.samples() * inputFormat().numbersPerFrame() * sampleBytes(format_.type);
}

void ForwardFft::gatherAndTransform(const Slices& slices, std::byte* spectra) {
  if (slices.count == 0) return;
  rows_.reserve(signalBytes(slices.count));
  runPass(queue(), Gather{slices, 0, slices.rows(), nullptr, rows_.data()});
  transform(rows_.data(), slices.count, spectra);
}

void ForwardFft::transform(const void* rows, std::int64_t slices, std::byte* spectra) {
  const InputArray signal{rows, signalBytes(slices), block_.arrayShape(slices, format_.channels)};
  fft_->run(signal, {spectra, slices * format_.frameBytes(), fft_->outputShape(signal.shape)});
}

}  // namespace cudadsp
