#include "gpucore/design/cascade/rounding.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace cudadsp {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kFloat32Unit = std::numeric_limits<float>::epsilon() / 2;
constexpr double kFloat64Unit = std::numeric_limits<double>::epsilon() / 2;
// States may be this much larger than the input, and still no input up to 1e31 overflows a float.
constexpr double kFloat32Headroom = 1e6;

// A squared magnitude at each point of the grid.
using Powers = std::vector<double>;

double square(double value) { return value * value; }

double peakOf(const Powers& powers) { return *std::max_element(powers.begin(), powers.end()); }

// A sum in the recursion. It rounds in proportion to its terms, and the error goes on to the
// output.
struct Node {
  explicit Node(std::size_t points) : terms(points), onward(points) {}

  void summarize(const FrequencyGrid& grid) {
    peakGain = peakOf(onward);
    for (std::size_t i = 0; i < grid.size(); ++i) {
      noiseGain += onward[i] * grid[i].share;
      largestAnswer += std::sqrt(onward[i]) * grid[i].share;
    }
    largestAnswer *= largestAnswer;
  }

  // All are powers.
  Powers terms;
  Powers onward;
  double peakInStage = 0;  // of a state, for a unit input to its stage
  double peakGain = 0;
  double noiseGain = 0;
  double largestAnswer = 0;  // bounds every sample of the onward impulse response
};

struct StageNodes {
  std::vector<Node> states;
  std::vector<Node> outputs;
  Powers gain;
};

// `onward` is the gain of what follows the section.
void addNodes(StageNodes& stage, const Section& section, const Powers& stageInput,
              const Powers& onward, const FrequencyGrid& grid) {
  Node state0(grid.size());
  Node state1(grid.size());
  Node output(grid.size());
  output.onward = onward;
  for (std::size_t i = 0; i < grid.size(); ++i) {
    const SectionResponse response(section, grid[i].z);
    const double input = stageInput[i] * stage.gain[i];
    const double s0 = std::norm(response.toState0);
    const double s1 = std::norm(response.toState1);
    state0.terms[i] = input * (s0 + square(section.a01) * s1 + 1);
    state1.terms[i] = input * (s0 + s1);
    output.terms[i] =
        input * (square(section.c0) * s0 + square(section.c1) * s1 + square(section.d));
    state0.onward[i] = std::norm(response.fromState0) * onward[i];
    state1.onward[i] = std::norm(response.fromState1) * onward[i];
    state0.peakInStage = std::max(state0.peakInStage, stage.gain[i] * s0);
    state1.peakInStage = std::max(state1.peakInStage, stage.gain[i] * s1);
    stage.gain[i] *= std::norm(response.toOutput);
  }
  stage.states.emplace_back(std::move(state0)).summarize(grid);
  stage.states.emplace_back(std::move(state1)).summarize(grid);
  stage.outputs.emplace_back(std::move(output)).summarize(grid);
}

// The squared error at the output for a unit tone at each point, were the rounding unit 1.
struct Errors {
  explicit Errors(std::size_t points)
      : float32(points), unbroken(points), float64(points), storage(points) {}

  void addRecursion(const Node& node, const Powers& stageInput) {
    largestTerms = std::max(largestTerms, peakOf(node.terms));
    // In float32 errors may add up in step, but only to the end of a chunk.
    const double chunkGain =
        std::min(node.peakGain, square(kernels::sos::kLongestChunk) * node.largestAnswer);
    // A chunk of any tone is a wide-band signal, and what it adds to the state is rounded too.
    const double ofChunks = node.peakInStage * node.largestAnswer;
    for (std::size_t i = 0; i < stageInput.size(); ++i) {
      float32[i] += node.terms[i] * chunkGain + stageInput[i] * ofChunks;
      unbroken[i] += node.terms[i] * node.peakGain;
      float64[i] += node.terms[i] * (node.onward[i] + node.noiseGain) + stageInput[i] * ofChunks;
    }
  }

  // A scan passes each state on to the later ones in a single product. What it gives them may
  // cancel at the output, but the rounding of it does not.
  void addScan(std::span<const Section> sections, const std::vector<Node>& states) {
    constexpr double kProductsInAPower = 8;
    const TransitionPowers powers(sections);
    const auto largest = powers.largestEntries();
    const Transition overPart =
        powers.over(kernels::sos::kPartFrames);  // the one product in float32
    for (int from = 0; from < overPart.states(); ++from) {
      double gain32 = 0;
      double gain64 = 0;
      for (int to = 0; to < overPart.states(); ++to) {
        gain32 += square(2 * overPart.at(to, from)) * states[to].largestAnswer;
        gain64 += square(kProductsInAPower * largest[to][from]) * states[to].largestAnswer;
      }
      for (std::size_t i = 0; i < float64.size(); ++i) {
        float32[i] += states[from].terms[i] * gain32;
        float64[i] += states[from].terms[i] * gain64;
      }
    }
  }

  Powers float32;
  Powers unbroken;
  Powers float64;
  Powers storage;  // from storing the input of each stage
  double largestTerms = 0;
};

// [i]: the power gain of the sections from i on.
std::vector<Powers> onwardGains(std::span<const Section> sections, const FrequencyGrid& grid) {
  std::vector<Powers> gains(sections.size() + 1, Powers(grid.size(), 1));
  for (auto s = sections.size(); s-- > 0;) {
    for (std::size_t i = 0; i < grid.size(); ++i) {
      gains[s][i] = gains[s + 1][i] * std::norm(SectionResponse(sections[s], grid[i].z).toOutput);
    }
  }
  return gains;
}

Errors errorsOf(std::span<const Section> sections, const FrequencyGrid& grid,
                const std::vector<Powers>& onward, std::vector<double>& stateGains) {
  Errors errors(grid.size());
  Powers input(grid.size(), 1);
  for (std::size_t first = 0; first < sections.size(); first += kernels::sos::kStageSections) {
    const std::size_t count =
        std::min<std::size_t>(sections.size() - first, kernels::sos::kStageSections);
    StageNodes stage{.gain = Powers(grid.size(), 1)};
    for (std::size_t s = first; s < first + count; ++s)
      addNodes(stage, sections[s], input, onward[s + 1], grid);
    for (const Node& node : stage.outputs) errors.addRecursion(node, input);
    for (const Node& node : stage.states) {
      errors.addRecursion(node, input);
      stateGains.push_back(std::sqrt(node.peakGain));
    }
    errors.addScan(sections.subspan(first, count), stage.states);
    const double peak = peakOf(onward[first]);
    for (std::size_t i = 0; i < grid.size(); ++i) {
      errors.storage[i] += input[i] * peak;
      input[i] *= stage.gain[i];
    }
  }
  return errors;
}

// An estimate that has overflowed to NaN counts as infinite.
void raise(double& worst, double value) {
  worst = std::isnan(value) ? kInfinity : std::max(worst, value);
}

}  // namespace

RoundingEstimate estimateRounding(std::span<const Section> sections, const FrequencyGrid& grid,
                                  const Tolerance& tolerance, bool twice) {
  RoundingEstimate estimate;
  const std::vector<Powers> onward = onwardGains(sections, grid);
  const Errors errors = errorsOf(sections, grid, onward, estimate.stateGains);
  estimate.peakGain = std::sqrt(peakOf(onward.front()));
  for (std::size_t i = 0; i < grid.size(); ++i) {
    const double gain = std::sqrt(onward.front()[i]);
    // The first pass's error goes through the second, whose own is in proportion to its input.
    const double passes = twice ? std::hypot(estimate.peakGain, gain) : 1;
    const double scale =
        passes / (tolerance.ofOutput * (twice ? gain * gain : gain) + tolerance.ofInput);
    const double float64 = scale * kFloat64Unit * std::sqrt(errors.float64[i]);
    raise(estimate.float64, float64);
    raise(estimate.mixed, float64 + scale * kFloat32Unit * std::sqrt(errors.storage[i]));
    raise(estimate.float32,
          float64 + scale * kFloat32Unit * std::sqrt(errors.float32[i] + errors.storage[i]));
    raise(estimate.unbroken,
          scale * kFloat32Unit * std::sqrt(errors.unbroken[i] + errors.storage[i]));
  }
  if (errors.largestTerms > square(kFloat32Headroom)) estimate.float32 = kInfinity;
  return estimate;
}

}  // namespace cudadsp
