#include "gpucore/operators/sos/cuda_stage.h"

#include <algorithm>
#include <limits>

namespace cudadsp::cuda {
namespace {

using namespace kernels::sos;

constexpr std::int64_t kEndlessFrames = std::int64_t{1} << 50;  // yet safe to add up

template <class Real>
PackedTransition<Real> packed(const Transition& transition) {
  PackedTransition<Real> result{};
  for (int row = 0; row < transition.states(); ++row) {
    for (int column = 0; column < Transition::columnsOf(row); ++column) {
      result.entries[result.indexOf(row, column)] = static_cast<Real>(transition.at(row, column));
    }
  }
  return result;
}

template <class Real>
StageTables<Real> tablesOf(const std::vector<Section>& sections, int chunkFrames) {
  const auto round = [](double value) { return static_cast<Real>(value); };
  StageTables<Real> tables{};
  std::ranges::copy(sections, tables.exactSections);
  std::ranges::transform(sections, tables.factors.sections, &Section::as<Real>);
  std::vector<double> state(2 * sections.size());
  for (int age = 0; age < kPartFrames; ++age) {
    stepSections(sections.data(), static_cast<int>(sections.size()), state.data(),
                 age == 0 ? 1.0 : 0.0);
    std::ranges::transform(state, tables.weights[kPartFrames - 1 - age], round);
  }

  const TransitionPowers powers(sections);
  tables.factors.overPart = packed<Real>(powers.over(kPartFrames));
  Transition overChunks = powers.over(chunkFrames);
  for (auto& power : tables.chunkPowers.over) {
    power = packed<double>(overChunks);
    overChunks = overChunks * overChunks;
  }
  return tables;
}

}  // namespace

Stage::Stage(const CascadeSet& set, int firstSection) {
  const int end = std::min(firstSection + kStageSections, set.sections);
  for (const Cascade& cascade : set.cascades) {
    const std::vector<Section> all = set.paddedSections(cascade);
    const auto& own = filters_.emplace_back(all.begin() + firstSection, all.begin() + end);
    const std::int64_t memory = TransitionPowers(own).framesToForget(cascade.negligible);
    memoryFrames_ = std::clamp(memory, memoryFrames_, kEndlessFrames);
    hasUnitGains_ &=
        std::all_of(own.begin(), own.end() - 1, [](const Section& s) { return s.d == 1; });
  }
}

template <class Real>
void Stage::appendTables(std::vector<StageTables<Real>>& all, int chunkFrames) const {
  for (const std::vector<Section>& sections : filters_) {
    StageTables<Real>& tables = all.emplace_back(tablesOf<Real>(sections, chunkFrames));
    tables.memoryChunks = static_cast<int>(std::min<std::int64_t>(
        (memoryFrames_ - 1) / chunkFrames + 1, std::numeric_limits<int>::max()));
  }
}

template void Stage::appendTables(std::vector<StageTables<float>>&, int) const;
template void Stage::appendTables(std::vector<StageTables<double>>&, int) const;

}  // namespace cudadsp::cuda
