#include "python/native/layout.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace cudadsp::python {
namespace {

SampleType sampleTypeOf(DLDataType type) {
  const auto is = [&](DLDataTypeCode code, int bits) {
    return type.code == code && type.bits == bits;
  };
  if (is(kDLFloat, 32) || is(kDLComplex, 64)) return SampleType::F32;
  if (is(kDLFloat, 64) || is(kDLComplex, 128)) return SampleType::F64;
  if (is(kDLInt, 8)) return SampleType::S8;
  if (is(kDLUInt, 8)) return SampleType::U8;
  if (is(kDLInt, 16)) return SampleType::S16;
  if (is(kDLInt, 32)) return SampleType::S32;
  throw FormatError("no operator takes an array of this dtype");
}

}  // namespace

ResultType resultTypeOf(const StreamFormat& format) {
  const bool wide = format.type == SampleType::F64;
  if (format.isComplex()) return wide ? ResultType::Complex128 : ResultType::Complex64;
  return wide ? ResultType::Float64 : ResultType::Float32;
}

std::int64_t Layout::channels() const {
  return std::reduce(batch.begin(), batch.end(), std::int64_t{1}, std::multiplies());
}

Strides Layout::strides(const StreamFormat& format) const {
  return timeMajor ? Strides{} : channelMajor(format, frames);
}

std::vector<std::int64_t> Layout::storedShape(const StreamFormat& format) const {
  std::vector<std::int64_t> shape = batch;
  shape.insert(timeMajor ? shape.begin() : shape.end(), frames);
  if (format.kind == StreamKind::Spectrum) shape.push_back(format.spectrum.bins);
  return shape;
}

std::optional<Layout> layoutOf(const dlpack::Tensor& tensor, bool holdsSpectra) {
  const std::ptrdiff_t time = std::ssize(tensor.shape) - (holdsSpectra ? 2 : 1);
  if (time < 0) throw FormatError("the array has no axis for time");
  Layout layout{{tensor.shape.begin(), tensor.shape.begin() + time}, tensor.shape[time]};
  if (tensor.isDense()) return layout;

  dlpack::Tensor timeFirst = tensor;
  for (std::vector<std::int64_t>* axes : {&timeFirst.shape, &timeFirst.strides}) {
    std::rotate(axes->begin(), axes->begin() + time, axes->begin() + time + 1);
  }
  if (!timeFirst.isDense()) return std::nullopt;
  layout.timeMajor = true;
  return layout;
}

StreamFormat formatOf(const dlpack::Tensor& tensor, StreamFormat model, std::int64_t channels) {
  if (channels > kChannelRange.highest) {
    throw TooManySignalsError("the array holds ", channels, " signals: they must be at most ",
                              kChannelRange.highest);
  }
  model.type = sampleTypeOf(tensor.type);
  model.channels = std::max(static_cast<int>(channels), 1);
  const bool complex = tensor.type.code == kDLComplex;
  if (model.kind != StreamKind::Spectrum) {
    model.kind = complex ? StreamKind::Iq : StreamKind::Audio;
  } else if (!complex || tensor.shape.back() != model.spectrum.bins) {
    throw FormatError("the spectra must be complex, with ", model.spectrum.bins, " bins");
  }
  return model;
}

}  // namespace cudadsp::python
