// The choice of a transform's size, which follows the size of the buffers.
#pragma once

#include <cstdint>
#include <optional>

#include "gpucore/operators/fir/engine.h"
#include "kernels/convolution/pass.h"

namespace cudadsp::fir {

// With one partition, each segment overlaps the last by the whole filter, and nothing is kept.
// Otherwise the taps are cut into partitions of `hop`, and so is time into blocks. A segment is a
// block and the one before it, and its spectrum is kept for as long as the filter lasts.
struct ConvolutionPlan {
  kernels::convolution::Shape shape;
  int length = 0;  // of a segment, in positions
  int hop = 0;
  int partitions = 1;

  bool operator==(const ConvolutionPlan&) const = default;
};

class ConvolutionPlanner {
 public:
  ConvolutionPlanner(Queue& queue, const Filter& filter);

  // For a step over so many positions, of input in that layout. It stays with a plan until that has
  // lost as much time as a change takes, so that uneven buffers do not make it waver.
  const ConvolutionPlan& planFor(std::int64_t positions, bool timeMajor);
  void reset() { current_.reset(); }

 private:
  using Offer = kernels::convolution::Offer;

  [[nodiscard]] std::optional<ConvolutionPlan> planWith(const Offer& offer, bool partitioned) const;
  [[nodiscard]] double costOf(const ConvolutionPlan& plan, const Offer& offer,
                              std::int64_t positions) const;
  [[nodiscard]] double costOfStarting(const ConvolutionPlan& plan, const Offer& offer) const;

  int tapCount_;
  int tapSets_;
  int channels_;
  bool complex_;
  kernels::convolution::Offers timeMajorOffers_;
  kernels::convolution::Offers planarOffers_;
  std::optional<ConvolutionPlan> current_;
  double lostTime_ = 0;
};

}  // namespace cudadsp::fir
