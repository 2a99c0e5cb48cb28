// Work on blocks of frames, whose places in the run do not depend on how it is cut into buffers.
#pragma once

#include <cstdint>

#include "kernels/demod/demodulation.h"
#if CUDADSP_WITH_CUDA
#include "kernels/common/stream.h"
#endif

namespace cudadsp::kernels::demod {

// Frames that lie in blocks, the first of which may have begun earlier. The frames of each block
// are dealt to its pieces in turn, so that neighbouring threads read neighbouring samples. A job
// has a row for each piece of each block.
struct BlockSpan {
  struct Piece {
    std::int64_t block;
    std::int64_t origin;  // the frame at place 0 of the block
    int first;            // place
    int end;
    bool resumes;  // whether the block began before the span
  };

  int blockFrames;
  int pieces;   // in a block
  int skipped;  // of the first block
  std::int64_t frames;

  [[nodiscard]] std::int64_t blocks() const { return (skipped + frames - 1) / blockFrames + 1; }
  [[nodiscard]] std::int64_t rows() const { return blocks() * pieces; }

  [[nodiscard]] CUDADSP_HOST_DEVICE Piece pieceAt(std::int64_t row) const {
    const std::int64_t block = pieces == 1 ? row : row / pieces;
    const std::int64_t origin = block * blockFrames - skipped;
    auto first = static_cast<int>(row - block * pieces);
    if (origin < 0) first += (skipped - first + pieces - 1) / pieces * pieces;
    const auto end =
        static_cast<int>(frames - origin < blockFrames ? frames - origin : blockFrames);
    return {block, origin, first, end, origin < 0};
  }
};

// Demodulates, unless there is no output, and meanwhile has a meter sum up each piece.
template <class Real, class Meter>
struct DemodulateAndMeasure {
  static constexpr const char* kAction = "demodulate and measure";
  static constexpr int kAtOnce = 4;
  using Sum = typename Meter::Sum;

  Demodulation<Real> demodulation;
  Meter meter;
  BlockSpan span;
  Sum* sums;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t index, std::int64_t row, std::int64_t channel,
                                      Tally& tally) const {
    const Demodulation<Real>& job = demodulation;
    const BlockSpan::Piece piece = span.pieceAt(row);
    const std::int64_t step = std::int64_t{span.pieces} * job.channels;
    const std::int64_t last = (piece.origin + piece.end) * job.channels - 1;
    Sum sum = piece.resumes ? sums[index] : Sum{};
    for (int place = piece.first; place < piece.end; place += kAtOnce * span.pieces) {
      const std::int64_t at = (piece.origin + place) * job.channels + channel;
      NumberPair<Real> values[kAtOnce];
      NumberPair<Real> before[kAtOnce] = {};
      loadIq(values, job.input, job.type, at, step, last);
      if (job.frequency) loadIq(before, job.input, job.type, at - job.channels, step, last);
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        if (at + i * step > last) break;
        const Real audio = job.output ? job.write(at + i * step, before[i], values[i], tally) : 0;
        meter.add(sum, place + i * span.pieces, values[i], audio);
      }
    }
    sums[index] = sum;
  }
};

#if CUDADSP_WITH_CUDA
template <class Real, class Meter>
cudaError_t launchMeasuring(const Stream& stream, const DemodulateAndMeasure<Real, Meter>& pass,
                            Tally* tally);
#endif

}  // namespace cudadsp::kernels::demod
