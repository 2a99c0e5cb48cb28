#include <gst/audio/audio.h>
#include <gst/cudadsp.h>

#include <algorithm>
#include <climits>
#include <vector>

#include "api/fence.h"
#include "api/tensors/tensor.h"
#include "plugins/common/caps.h"

namespace cudadsp::gst {
namespace {

using dlpack::Tensor;

DLDataType itemType(const StreamFormat& format) {
  const auto type = [](DLDataTypeCode code, int bytes) {
    return DLDataType{static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(bytes * CHAR_BIT),
                      1};
  };
  const int bytes = sampleBytes(format.type);
  if (format.kind == StreamKind::Video) return type(kDLUInt, 1);
  if (format.type == SampleType::S24) throw FormatError("DLPack has no type for S24LE");
  if (format.type == SampleType::U8 || format.type == SampleType::RtlU8) return type(kDLUInt, 1);
  if (!isFloat(format.type)) return type(kDLInt, bytes);
  return format.isComplex() ? type(kDLComplex, 2 * bytes) : type(kDLFloat, bytes);
}

std::vector<std::int64_t> shapeOf(const StreamFormat& format, std::int64_t frames) {
  if (format.kind == StreamKind::Video) return {frames, format.video.height, format.video.width, 4};
  if (format.kind == StreamKind::Spectrum) return {frames, format.channels, format.spectrum.bins};
  if (format.isComplex() && !isFloat(format.type)) return {frames, format.channels, 2};
  return {frames, format.channels};
}

void describeDense(Tensor& tensor, const StoredFormat& format, std::size_t size) {
  const std::size_t frameBytes = format.stream.frameBytes();
  if (size % frameBytes != 0) {
    throw FormatError("a buffer of ", size, " bytes does not hold whole frames of ", frameBytes);
  }
  const auto frames = static_cast<std::int64_t>(size / frameBytes);
  tensor.shape = shapeOf(format.stream, frames);
  tensor.strides = dlpack::denseStrides(tensor.shape);
  if (format.planar) tensor.strides = {1, frames};
}

// A sink that clips such a buffer changes only its meta, which leaves gaps between the planes.
// Returns the offset of the first.
std::size_t describePlanes(Tensor& tensor, const StreamFormat& format, const GstAudioMeta& meta,
                           std::size_t size) {
  const auto itemBytes = static_cast<std::size_t>(sampleBytes(format.type));
  const std::span offsets(meta.offsets, static_cast<std::size_t>(meta.info.channels));
  const std::size_t pitch = offsets.size() > 1 ? offsets[1] - offsets[0] : 0;
  const auto uneven = [&](gsize first, gsize next) {
    return next != first + pitch || next < first;
  };
  if (meta.info.channels != format.channels || pitch % itemBytes != 0 ||
      std::ranges::adjacent_find(offsets, uneven) != offsets.end() ||
      offsets.back() + meta.samples * itemBytes > size) {
    throw FormatError("DLPack needs an evenly spaced plane for each channel");
  }
  tensor.shape = {static_cast<std::int64_t>(meta.samples), format.channels};
  tensor.strides = {1, static_cast<std::int64_t>(pitch / itemBytes)};
  return offsets[0];
}

// The tensor has no owner if `error` was set.
Tensor tensorOf(GstSample* sample, void* stream, GError** error) {
  GstBuffer* buffer = gst_sample_get_buffer(sample);
  const GstCaps* caps = gst_sample_get_caps(sample);
  if (buffer == nullptr || caps == nullptr || gst_caps_is_fixed(caps) == FALSE) {
    throw FormatError("a sample needs a buffer and fixed caps to have a shape");
  }
  const StoredFormat format = parseCaps(caps);
  if (format.packing != Packing{}) {
    throw FormatError("DLPack has no type for big-endian or padded samples");
  }
  Tensor tensor{.card = gst_cuda_dsp_buffer_get_device(buffer),
                .type = itemType(format.stream),
                .flags = dlpack::VersionedTensor::kReadOnly};
  std::size_t offset = 0;
  const GstAudioMeta* meta = format.planar ? gst_buffer_get_audio_meta(buffer) : nullptr;
  if (meta != nullptr && meta->offsets != nullptr) {
    offset = describePlanes(tensor, format.stream, *meta, gst_buffer_get_size(buffer));
  } else {
    describeDense(tensor, format, gst_buffer_get_size(buffer));
  }

  if (GstCudaDspReading* reading = gst_cuda_dsp_reading_new(buffer, stream, error)) {
    tensor.owner.reset(reading, gst_cuda_dsp_reading_unref);
    auto* data = const_cast<void*>(gst_cuda_dsp_reading_get_data(reading));
    tensor.data = static_cast<std::byte*>(data) + offset;
  }
  return tensor;
}

template <class Managed>
Managed* exportSample(Managed* (*lend)(Tensor), GstSample* sample, void* stream, GError** error) {
  g_return_val_if_fail(GST_IS_SAMPLE(sample), nullptr);
  return nullOnError(error, [&] {
    Tensor tensor = tensorOf(sample, stream, error);
    return tensor.owner ? lend(std::move(tensor)) : nullptr;
  });
}

GstBuffer* wrapTensor(const Tensor& tensor, void* stream, GError** error) {
  if (!tensor.isDense()) {
    throw FormatError("a buffer needs a contiguous array, with its frames along the first axis");
  }
  using Owner = std::shared_ptr<const void>;
  return gst_cuda_dsp_buffer_new_wrapped(
      tensor.card, tensor.data, tensor.items() * tensor.itemBytes(), stream,
      [](gpointer owner) { delete static_cast<Owner*>(owner); }, new Owner(tensor.owner), error);
}

}  // namespace
}  // namespace cudadsp::gst

using namespace cudadsp;

gpointer gst_cuda_dsp_sample_export_dlpack(GstSample* sample, gpointer stream, GError** error) {
  return gst::exportSample(dlpack::lendUnversioned, sample, stream, error);
}

gpointer gst_cuda_dsp_sample_export_dlpack_versioned(GstSample* sample, gpointer stream,
                                                     GError** error) {
  return gst::exportSample(dlpack::lendVersioned, sample, stream, error);
}

GstBuffer* gst_cuda_dsp_buffer_new_from_dlpack(gpointer tensor, gpointer stream, GError** error) {
  g_return_val_if_fail(tensor != nullptr, nullptr);
  return gst::nullOnError(error, [&] {
    return gst::wrapTensor(dlpack::adopt(static_cast<dlpack::VersionedTensor*>(tensor)), stream,
                           error);
  });
}
