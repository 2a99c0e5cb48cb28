// The part of Stft that takes whole signals, which lie channel by channel.
#include <algorithm>

#include "gpucore/operators/stft/stft.h"

namespace cudadsp {
namespace {

bool holdsPlanes(const StreamFormat& format, Strides strides) {
  return format.channels == 1 || strides.frame == format.numbersPerFrame() / format.channels;
}

FramerStep withoutCarry(const Slices& slices) {
  return {slices, {.signal = slices.signal, .start = slices.signal.end}};
}

}  // namespace

bool Stft::gainsByClips(const Input& input) {
  // From this length on, the work on one clip is worth its own launches or threads.
  const std::int64_t longClip = queue().device().backend() == Backend::Cpu ? 1 << 14 : 1 << 21;
  if (averager_ || !holdsPlanes(inputFormat(), input.strides)) return false;
  return inputFormat().channels == 1 || input.frames >= longClip ||
         clipTransform().runsClipsAtOnce();
}

void Stft::transformClips(const Input& input, const Output& output,
                          std::span<const std::int64_t> lengths) {
  const int count = inputFormat().channels;
  const std::int64_t slices = framer_.slicesInRun(input.frames);
  const Strides planes = channelMajor(outputFormat(), slices);
  if (averager_ || !holdsPlanes(inputFormat(), input.strides) || output.frames != slices ||
      !holdsPlanes(outputFormat(), output.strides) ||
      (count > 1 && output.strides.channel != planes.channel)) {
    throw FormatError("clips need channel-major arrays, an output without gaps, and no average");
  }
  if (!lengths.empty() && std::ssize(lengths) != count) {
    throw SettingError("lengths: there are ", lengths.size(), " for ", count, " clips");
  }
  ClipBatch batch{.first = framer_.wholeSignal(input),
                  .count = count,
                  .inputPitch = input.strides.channel * sampleBytes(input.type),
                  .rowBytes = static_cast<std::int64_t>(outputFormat().frameBytes()) / count};
  for (const std::int64_t length : lengths) {
    Range<std::int64_t>{0, input.frames}.require("lengths", length);
    batch.extents.push_back({length, framer_.slicesInRun(length)});
  }
  if (slices > 0) clipTransform().runClips(queue(), batch, output.data);
}

bool Stft::averagePlanes(const Input& input, const Output& output) {
  const StreamFormat& format = inputFormat();
  if (!averager_ || framesIn() > 0 || format.channels == 1 || !holdsPlanes(format, input.strides)) {
    return false;
  }
  Slices slices = framer_.wholeSignal(input);
  const bool padded =
      slices.start < 0 || slices.startOf(slices.count - 1) + slices.size > input.frames;
  if (padded || slices.count == 0 || slices.count > groupFrames_ || output.frames != 1 ||
      (output.strides.channel != 0 && output.strides.channel != outputFormat().spectrum.bins)) {
    return false;
  }
  if (!planeTransform_) {
    SliceTransformSpec spec = settings_.transformFor(format);
    spec.planar = true;
    planeTransform_ = makeFusedTransform(queue(), spec);
  }
  if (!*planeTransform_) return false;
  slices.signal.channels = format.channels;
  slices.signal.fresh.channelStride = input.strides.channel;
  averager_->run(**planeTransform_, withoutCarry(slices), true, output.data);
  averager_->reset();
  return true;
}

SliceTransform& Stft::clipTransform() {
  if (inputFormat().channels == 1) return *transform_;
  if (!clipTransform_) {
    const StreamFormat& input = inputFormat();
    clipTransform_ = makeSliceTransform(
        queue(), settings_.transformFor({input.kind, input.type, 1, input.rate}));
  }
  return *clipTransform_;
}

Slices ClipBatch::slicesOf(int clip) const {
  Slices slices = first;
  slices.signal.fresh.data += clip * inputPitch;
  if (extents.empty()) return slices;
  slices.signal.end = extents[clip].frames;
  slices.count = extents[clip].slices;
  return slices;
}

void SliceTransform::runClips(Queue& queue, const ClipBatch& batch, void* output) {
  for (int clip = 0; clip < batch.count; ++clip) {
    const Slices slices = batch.slicesOf(clip);
    std::byte* rows = static_cast<std::byte*>(output) + clip * batch.first.count * batch.rowBytes;
    run(withoutCarry(slices), rows);
    queue.clear(rows + slices.count * batch.rowBytes,
                (batch.first.count - slices.count) * batch.rowBytes);
  }
}

}  // namespace cudadsp
