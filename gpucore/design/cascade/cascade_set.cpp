#include "gpucore/design/cascade/cascade_set.h"

#include <algorithm>
#include <string>
#include <utility>

#include "gpucore/error.h"
#include "gpucore/runtime/workers.h"

namespace cudadsp {
namespace {

std::vector<Cascade> planAll(const SosSet& set, const CascadeGoal& goal) {
  const std::vector<Sos>& filters = set.filters();
  if (set.isShared()) return {planCascade(filters.front(), goal)};
  std::vector<Cascade> cascades(filters.size());
  std::vector<std::string> faults(filters.size());
  constexpr int kFiltersForAWorker = 4;
  parallelFor(std::ssize(filters), kFiltersForAWorker, [&](std::int64_t first, std::int64_t end) {
    try {
      for (; first < end; ++first) cascades[first] = planCascade(filters[first], goal);
    } catch (const SettingError& error) {
      faults[first] = error.what();
    }
  });
  for (int i = 0; i < std::ssize(faults); ++i) {
    if (!faults[i].empty()) throw SettingError("channel ", set.firstChannelOf(i), ": ", faults[i]);
  }
  return cascades;
}

}  // namespace

CascadeSet::CascadeSet(SosSet filters, const CascadeGoal& goal)
    : given(std::move(filters)), goal(goal), cascades(planAll(given, goal)) {
  for (const Cascade& cascade : cascades) {
    sections = std::max(sections, static_cast<int>(cascade.sections.size()));
    precision = std::max(precision, cascade.precision);
    innerPrecision = std::max(innerPrecision, cascade.innerPrecision);
    settlingFrames = std::max(settlingFrames, cascade.settlingFrames);
  }
}

std::vector<Section> CascadeSet::paddedSections(const Cascade& cascade) const {
  std::vector<Section> padded = cascade.sections;
  padded.resize(sections, toLattice({}));
  return padded;
}

std::vector<double> CascadeSet::steadyStates() const {
  std::vector<double> all;
  for (const Cascade& cascade : cascades) {
    const std::vector<double> own = steadyState(paddedSections(cascade));
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

}  // namespace cudadsp
