// Plain passes over samples on a queue's device, for whatever an operator does not fuse.
#pragma once

#include <cstddef>
#include <cstdint>

#include "gpucore/runtime/queue.h"
#include "kernels/common/repack.h"
#include "kernels/common/sample_passes.h"

namespace cudadsp {

// From any type to a float type, or from a float type to any. Counts what it clips in the tally.
void convertSamples(Queue& queue, const Conversion& conversion);
void fillSamples(Queue& queue, const Fill& fill);
void repackSamples(Queue& queue, const Repacking& repacking);
void transposeSamples(Queue& queue, const Transposition& transposition);
// Adds to the queue's tally. Integer samples cost nothing.
void countNonFinite(Queue& queue, const SampleRange& samples);
// Zeroes one channel's part of each of `frames`, which hold `channels` parts of `partBytes` each.
void clearChannel(Queue& queue, std::byte* data, std::int64_t frames, int channels, int channel,
                  std::size_t partBytes);

namespace cpu {
void convertSamples(Queue& queue, const Conversion& conversion);
void fillSamples(Queue& queue, const Fill& fill);
void repackSamples(Queue& queue, const Repacking& repacking);
void transposeSamples(Queue& queue, const Transposition& transposition);
void countNonFinite(Queue& queue, const SampleRange& samples);
}  // namespace cpu

namespace cuda {
void convertSamples(Queue& queue, const Conversion& conversion);
void fillSamples(Queue& queue, const Fill& fill);
void repackSamples(Queue& queue, const Repacking& repacking);
void transposeSamples(Queue& queue, const Transposition& transposition);
void countNonFinite(Queue& queue, const SampleRange& samples);
}  // namespace cuda

}  // namespace cudadsp
