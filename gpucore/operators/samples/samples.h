// Plain passes over samples on a queue's device, for whatever an operator does not fuse.
#pragma once

#include <cstddef>
#include <cstdint>

#include "gpucore/format/stream_format.h"
#include "gpucore/runtime/device_memory.h"
#include "kernels/samples/passes.h"
#include "kernels/samples/repack.h"

namespace cudadsp {

using kernels::samples::Transposition;

// From any type to a float type, or from a float type to any. Counts what it clips in the tally.
void convertSamples(Queue& queue, const Conversion& conversion);
void fillSamples(Queue& queue, const Fill& fill);
void repackSamples(Queue& queue, const Repacking& repacking);
void transposeSamples(Queue& queue, const Transposition& transposition);
// Between two layouts of one sample type.
void copyFrames(Queue& queue, const SampleView& source, const SampleView& target,
                const StreamFormat& format, std::int64_t frames);
// Adds to the queue's tally. Integer samples cost nothing.
void countNonFinite(Queue& queue, const SampleRange& samples);
// Zeroes one channel's part of each of `frames`, which hold `channels` parts of `partBytes` each.
void clearChannel(Queue& queue, std::byte* data, std::int64_t frames, int channels, int channel,
                  std::size_t partBytes);
// `values` in that precision, on the queue's device.
DeviceMemory uploadAs(Queue& queue, const std::vector<double>& values, Precision precision);

}  // namespace cudadsp
