#include "gpucore/design/cascade/cascade.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "gpucore/design/cascade/arrangement.h"
#include "gpucore/design/cascade/rounding.h"
#include "gpucore/error.h"
#include "kernels/common/sample_view.h"

namespace cudadsp {
namespace {

constexpr Tolerance kPromise32{1e-5, 1e-6};
constexpr Tolerance kPromise64{1e-7, 1e-9};
// An error this far within the tolerance is not worth improving on.
constexpr double kComfortable = 0.1;
// And one this far within it is not worth any speed.
constexpr double kSafe = 0.8;
constexpr std::size_t kMostTries = 1000;
// In sections times grid points: about half a second.
constexpr std::size_t kSearchWork = 4'000'000;

// Fastest first.
enum class Arithmetic : std::uint8_t {
  Float32,
  Mixed,  // float64, with float32 between stages and passes
  Float64,
};

struct Candidate {
  Sos arrangement;
  std::vector<Section> sections;
  RoundingEstimate estimate;
  Arithmetic arithmetic = Arithmetic::Float64;

  [[nodiscard]] double error() const {
    if (arithmetic == Arithmetic::Float64) return estimate.float64;
    return arithmetic == Arithmetic::Mixed ? estimate.mixed : estimate.float32;
  }
  [[nodiscard]] bool isBetterThan(const Candidate& other) const {
    return arithmetic != other.arithmetic ? arithmetic < other.arithmetic : error() < other.error();
  }
};

Tolerance promiseFor(const CascadeGoal& goal) {
  return goal.output == SampleType::F64 ? kPromise64 : kPromise32;
}

// Where that leaves the inner signals near their level, moves the d of each whole stage's sections
// into its last one.
void gatherGains(std::span<Section> sections) {
  constexpr int kCount = kernels::sos::kStageSections;
  constexpr double kMostChange = 16;
  for (; sections.size() >= kCount; sections = sections.subspan(kCount)) {
    std::array<Section, kCount> stage{};
    std::copy_n(sections.begin(), kCount, stage.begin());
    double gain = 1;
    bool staysNear = true;
    for (Section& section : std::span(stage).first(kCount - 1)) {
      gain *= section.d;
      staysNear &= std::abs(gain) <= kMostChange && std::abs(gain) >= 1 / kMostChange;
      if (!staysNear) break;
      section = {
          section.a00, section.a01, section.a11, section.c0 / section.d, section.c1 / section.d, 1};
    }
    for (double* output : {&stage.back().c0, &stage.back().c1, &stage.back().d}) *output *= gain;
    if (staysNear) std::ranges::copy(stage, sections.begin());
  }
}

Candidate evaluate(const Sos& sos, const FrequencyGrid& grid, const CascadeGoal& goal) {
  Candidate candidate{.arrangement = sos};
  for (const Biquad& biquad : withLevelGains(sos, grid)) {
    candidate.sections.push_back(toLattice(biquad));
  }
  if (!goal.keepsOrder) gatherGains(candidate.sections);
  candidate.estimate = estimateRounding(candidate.sections, grid, promiseFor(goal), goal.zeroPhase);
  // A float cannot even pass such output on unchanged.
  if (exactFloatFor(goal.output) == SampleType::F64 || goal.keepsOrder) return candidate;
  if (candidate.estimate.mixed <= 1) candidate.arithmetic = Arithmetic::Mixed;
  if (candidate.estimate.float32 <= 1) candidate.arithmetic = Arithmetic::Float32;
  return candidate;
}

Candidate bestArrangement(const Sos& sos, const CascadeGoal& goal) {
  const FrequencyGrid grid = gridFor(sos);
  Candidate best = evaluate(sos, grid, goal);
  if (sos.size() == 1 || goal.keepsOrder) return best;
  const auto consider = [&](const Sos& arrangement) {
    Candidate other = evaluate(arrangement, grid, goal);
    if (other.isBetterThan(best)) best = std::move(other);
  };
  if (best.arithmetic != Arithmetic::Float32) consider(withPolesSpread(sos));
  // The kernel runs several stages together if only the first has a long memory.
  if (sos.size() > kernels::sos::kStageSections) {
    Candidate sorted = evaluate(withSlowestFirst(sos), grid, goal);
    const bool asFast =
        sorted.arithmetic <= best.arithmetic && sorted.estimate.float64 <= kComfortable;
    if (asFast && sorted.error() <= std::max(best.error(), kSafe)) best = std::move(sorted);
  }

  // The few filters that are still in doubt get a search, which is the same every time.
  std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const std::size_t tries = std::min(kMostTries, kSearchWork / (sos.size() * grid.size()));
  for (std::size_t i = 0; i < tries && best.estimate.float64 > kComfortable; ++i) {
    consider(withRandomSwap(best.arrangement, random));
  }
  return best;
}

[[noreturn]] void refuse(const RoundingEstimate& estimate, const CascadeGoal& goal) {
  const auto decibels = [](double gain) { return std::lround(20 * std::log10(gain)); };
  if (!std::isfinite(estimate.float64)) {
    throw SettingError("this filter cannot run accurately: its gain overflows float64");
  }
  const std::string cause =
      estimate.peakGain > 1e3
          ? concat("its gain peaks at ", decibels(estimate.peakGain), " dB; scale it down")
          : "its poles are too close to the unit circle, or its sections undo each other";
  throw SettingError("this filter cannot run accurately: in the ",
                     goal.keepsOrder ? "given" : "best", " order and in float64, ",
                     "rounding errors can pass the accuracy limit by ", decibels(estimate.float64),
                     " dB, because ", cause);
}

std::int64_t settlingOf(const Candidate& candidate, const CascadeGoal& goal) {
  const std::vector<Section>& sections = candidate.sections;
  std::vector<double> afterImpulse(2 * sections.size());
  stepSections(sections.data(), static_cast<int>(sections.size()), afterImpulse.data(), 1.0);
  // A backward pass starts on a signal that the filter has already magnified once.
  const double peak = candidate.estimate.peakGain;
  const double tail = promiseFor(goal).ofInput / 10 * std::min(peak, 1 / peak);
  return 1 + TransitionPowers(sections).framesToDecay(afterImpulse, candidate.estimate.stateGains,
                                                      tail);
}

}  // namespace

Cascade planCascade(const Sos& sos, const CascadeGoal& goal) {
  validateSos(sos);
  const Candidate best = bestArrangement(sos.empty() ? Sos{Biquad{}} : sos, goal);
  if (best.estimate.float64 > 1) refuse(best.estimate, goal);
  return {
      .given = sos,
      .goal = goal,
      .sections = best.sections,
      .precision = best.arithmetic == Arithmetic::Float32 ? Precision::Single : Precision::Double,
      .innerPrecision =
          best.arithmetic == Arithmetic::Float64 ? Precision::Double : Precision::Single,
      .runsUnbroken = best.arithmetic == Arithmetic::Float32 && best.estimate.unbroken <= 1,
      // Forgetting a part of the state does what rounding it by that part would.
      .negligible = best.arithmetic == Arithmetic::Float32
                        ? 1e-8
                        : std::clamp(1e-19 / best.estimate.float64, 1e-17, 1e-9),
      .settlingFrames = sos.empty() ? 0 : settlingOf(best, goal)};
}

}  // namespace cudadsp
