// What the two backends' engines for direct sums share.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "gpucore/operators/fir/engine.h"
#include "kernels/fir/band.h"
#include "kernels/fir/fold.h"

namespace cudadsp::fir {

// Makes a DirectSum of each step, with taps that lie as the backend reads them.
class SumEngine : public Engine {
 public:
  SumEngine(Queue& queue, const Filter& filter, const std::vector<double>& taps);

  [[nodiscard]] std::int64_t historyFrames() const final { return filter_.longestPhase(); }
  void run(const Step& step) final;

 protected:
  [[nodiscard]] Queue& queue() const { return queue_; }
  [[nodiscard]] const Filter& filter() const { return filter_; }

 private:
  virtual void compute(const DirectSum& sum) = 0;

  Queue& queue_;
  Filter filter_;
  DeviceMemory taps_;
};

// Likewise a Fold, for a bank of that many channels.
class FoldEngine : public Engine {
 public:
  FoldEngine(Queue& queue, const Filter& filter, int channels, const std::vector<double>& taps);

  [[nodiscard]] std::int64_t historyFrames() const final { return fold_.tapCount; }
  void run(const Step& step) final;

 protected:
  [[nodiscard]] const Fold& shape() const { return fold_; }

 private:
  virtual void compute(const Fold& fold) = 0;

  DeviceMemory taps_;
  Fold fold_;
};

// The filter as matrices of that many slots and a multiple of `rowMultiple` rows, unless they would
// hold more than `mostWeights`.
std::optional<Band> planBand(const Filter& filter, int slots, int rowMultiple,
                             std::int64_t mostWeights);
std::vector<double> bandWeights(const Filter& filter, const Band& band);

}  // namespace cudadsp::fir

// A convolution costs about the same for each sample at the high rate, whatever its taps. These
// give the length at which direct sums cost as much.
namespace cudadsp::cpu {
std::int64_t mostDirectTaps(const Queue& queue, const fir::Filter& filter);
}
namespace cudadsp::cuda {
std::int64_t mostDirectTaps(const Queue& queue, const fir::Filter& filter);
}
