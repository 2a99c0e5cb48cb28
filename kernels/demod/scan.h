// A walk through each channel's steps in which no thread takes more than a few of them. Chunks of
// steps are summed up, the sums are scanned in the same way, and each chunk is then walked from the
// state that this gave it.
//
// A Scan has a `rule`, whose join(earlier, later) of two Summary values is associative. at(index)
// sums up one step, and emit(index, before, after) is given the states around it. A state is the
// summary of all the past, and an index counts [step][channel].
#pragma once

#include <cstdint>

#include "kernels/common/sample.h"

namespace cudadsp::kernels::demod {

inline constexpr int kChunkSteps = 16;

// Replaces the summary of each chunk by the state before it.
template <class Rule>
struct ChunkScan {
  using Summary = typename Rule::Summary;

  Rule rule;
  Summary* chunks;

  [[nodiscard]] CUDADSP_HOST_DEVICE Summary at(std::int64_t index) const { return chunks[index]; }
  CUDADSP_HOST_DEVICE void emit(std::int64_t index, Summary before, Summary /*after*/) const {
    chunks[index] = before;
  }
};

template <class Scan>
struct WalkChunks {
  static constexpr const char* kAction = "set the gains";
  using Summary = typename Scan::Summary;

  Scan scan;
  std::int64_t steps;
  int channels;
  bool sumsUp;      // or else each chunk starts from a state, and emits
  Summary* chunks;  // receives the summary, or the state after the chunk

  CUDADSP_HOST_DEVICE void operator()(std::int64_t index, std::int64_t chunk, std::int64_t channel,
                                      Tally& /*tally*/) const {
    std::int64_t step = chunk * kChunkSteps;
    const std::int64_t end = step + kChunkSteps < steps ? step + kChunkSteps : steps;
    Summary state = sumsUp ? scan.at(step++ * channels + channel) : chunks[index];
    for (; step < end; ++step) {
      const Summary next = scan.rule.join(state, scan.at(step * channels + channel));
      if (!sumsUp) scan.emit(step * channels + channel, state, next);
      state = next;
    }
    chunks[index] = state;
  }
};

}  // namespace cudadsp::kernels::demod
