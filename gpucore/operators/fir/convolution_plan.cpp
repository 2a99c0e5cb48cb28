#include "gpucore/operators/fir/convolution_plan.h"

#include <cmath>
#include <limits>

#if CUDADSP_WITH_CUDA
#include "gpucore/runtime/cuda/launch.h"
#endif

namespace cudadsp::fir {
namespace {

using kernels::convolution::Offers;

// Segments begin this many positions apart at least, which keeps their reads aligned alike.
constexpr int kAlignment = 32;

Offers offersOf([[maybe_unused]] Queue& queue, ValueType type, [[maybe_unused]] int neighbours) {
#if CUDADSP_WITH_CUDA
  if (queue.device().backend() == Backend::Cuda) {
    return kernels::convolution::offersOn(cuda::streamOf(queue), type, neighbours);
  }
#endif
  return kernels::convolution::offersOnCpu(type.precision);
}

}  // namespace

ConvolutionPlanner::ConvolutionPlanner(Queue& queue, const Filter& filter)
    : tapCount_(filter.tapCount()),
      tapSets_(filter.tapSets),
      channels_(filter.channels),
      complex_(filter.type.complex),
      timeMajorOffers_(offersOf(queue, filter.type, filter.channels)),
      planarOffers_(offersOf(queue, filter.type, 1)) {}

std::optional<ConvolutionPlan> ConvolutionPlanner::planWith(const Offer& offer,
                                                            bool partitioned) const {
  const int length = offer.shape.points() * (complex_ ? 1 : 2);
  if (!partitioned) {
    const int hop = (length - tapCount_ + 1) / kAlignment * kAlignment;
    return hop > 0 ? std::optional(ConvolutionPlan{offer.shape, length, hop}) : std::nullopt;
  }
  const int partitions = (tapCount_ - 1) / (length / 2) + 1;
  if (partitions == 1 || partitions > kLongestFloatSum) return std::nullopt;
  return ConvolutionPlan{offer.shape, length, length / 2, partitions};
}

double ConvolutionPlanner::costOf(const ConvolutionPlan& plan, const Offer& offer,
                                  std::int64_t positions) const {
  const double points = 1.0 * channels_ * plan.shape.points();
  const double hops = static_cast<double>(positions) / plan.hop;
  if (plan.partitions == 1) return offer.perPass + std::ceil(hops) * points * offer.perPoint;
  // Each block that a step touches is transformed, but its past is added up only once.
  const Offers& offers = timeMajorOffers_;
  const double perBlock =
      offer.perPass + offers.perSum + points * (offer.perPoint + offers.perProduct);
  return (1 + hops) * perBlock + hops * plan.partitions * points * offers.perProduct;
}

double ConvolutionPlanner::costOfStarting(const ConvolutionPlan& plan, const Offer& offer) const {
  const double spectra = 1.0 * plan.partitions * tapSets_ + (plan.partitions - 1.0) * channels_;
  return offer.perPass + spectra * plan.shape.points() * offer.perPoint;
}

const ConvolutionPlan& ConvolutionPlanner::planFor(std::int64_t positions, bool timeMajor) {
  ConvolutionPlan best;
  double leastCost = std::numeric_limits<double>::infinity();
  double currentCost = leastCost;
  double costOfChange = 0;
  for (const Offer& offer : (timeMajor ? timeMajorOffers_ : planarOffers_).shapes) {
    for (const bool partitioned : {false, true}) {
      const std::optional<ConvolutionPlan> plan = planWith(offer, partitioned);
      if (!plan) continue;
      const double cost = costOf(*plan, offer, positions);
      if (plan == current_) currentCost = cost;
      if (cost >= leastCost) continue;
      best = *plan;
      leastCost = cost;
      costOfChange = costOfStarting(best, offer);
    }
  }
  lostTime_ += currentCost - leastCost;
  if (!current_ || lostTime_ > costOfChange) {
    current_ = best;
    lostTime_ = 0;
  }
  return *current_;
}

}  // namespace cudadsp::fir
