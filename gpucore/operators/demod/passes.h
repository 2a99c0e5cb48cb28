// Runs a demodulation on either backend. The CPU takes it in vectors, apart from any measuring.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "gpucore/runtime/for_each.h"
#include "kernels/demod/blocks.h"
#include "kernels/demod/vectors_cpu.h"

namespace cudadsp::demod {

template <class Real>
void demodulate(Queue& queue, const kernels::demod::Demodulation<Real>& job) {
  if constexpr (std::is_same_v<Real, float>) {
    if (queue.device().backend() == Backend::Cpu) {
      Tally* tally = queue.tally();
      return parallelFor(job.samples, kLeastNumbersForAWorker, [&](auto first, auto end) {
        addToTally(tally->nonFinite, demodulateInVectors(job, first, end));
      });
    }
  }
  forEach(queue, job.items(), job);
}

// A few frames at a time, so that they stay in the cache while the channels take turns.
template <class Stored, class Real, class Meter>
void measureOnCpu(const kernels::demod::DemodulateAndMeasure<Real, Meter>& pass,
                  std::int64_t block) {
  constexpr int kFramesAtOnce = 8;
  const auto* numbers = static_cast<const Stored*>(pass.demodulation.input);
  const Real* audio = pass.demodulation.output;
  const std::int64_t channels = pass.demodulation.channels;
  const Meter meter = pass.meter;
  const auto piece = pass.span.pieceAt(block);
  auto* sums = pass.sums + block * channels;
  if (!piece.resumes) std::fill_n(sums, channels, typename Meter::Sum{});
  for (int first = piece.first; first < piece.end; first += kFramesAtOnce) {
    const int end = std::min(first + kFramesAtOnce, piece.end);
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      auto sum = sums[channel];
      for (int place = first; place < end; ++place) {
        const std::int64_t at = (piece.origin + place) * channels + channel;
        meter.add(sum, place, {toReal<Real>(numbers[2 * at]), toReal<Real>(numbers[2 * at + 1])},
                  audio ? audio[at] : 0);
      }
      sums[channel] = sum;
    }
  }
}

// On the CPU a block must be one piece.
template <class Real, class Meter>
void demodulate(Queue& queue, const kernels::demod::DemodulateAndMeasure<Real, Meter>& pass) {
  const auto& job = pass.demodulation;
#if CUDADSP_WITH_CUDA
  if (queue.device().backend() == Backend::Cuda) {
    return cuda::launch(queue, pass.kAction, kernels::demod::launchMeasuring<Real, Meter>, pass,
                        queue.tally());
  }
#endif
  if (job.output) demodulate(queue, job);
  const std::int64_t grain = kLeastNumbersForAWorker / job.channels / pass.span.blockFrames + 1;
  parallelFor(pass.span.blocks(), grain, [&](std::int64_t first, std::int64_t end) {
    visitStored(job.type, [&]<class Stored>(Stored) {
      for (std::int64_t block = first; block < end; ++block) measureOnCpu<Stored>(pass, block);
    });
  });
}

}  // namespace cudadsp::demod
