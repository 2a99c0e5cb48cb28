#include "gpucore/design/cascade/state_map.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "gpucore/design/cascade/frequency_grid.h"

namespace cudadsp {
namespace {

using Row = std::vector<double>;

double dot(const Row& a, const Row& b, std::size_t count) {
  return std::transform_reduce(a.data(), a.data() + count, b.data(), 0.0);
}

double dot(const Row& a, const Row& b) { return dot(a, b, a.size()); }

// For each state, its response to a mixture of pink and white noise, as most signals roughly are.
// The dot product of two rows is the covariance of those states.
std::vector<Row> stateResponses(const Cascade& cascade, const FrequencyGrid& grid) {
  constexpr double kPinkFrom = 1e-4;
  std::vector<Row> rows(2 * cascade.sections.size());
  for (const GridPoint& point : grid) {
    std::complex<double> input = std::sqrt(point.share * (1 + 1 / (point.angle + kPinkFrom)));
    auto row = rows.begin();
    for (const Section& section : cascade.sections) {
      const SectionResponse response(section, point.z);
      for (const auto state : {input * response.toState0, input * response.toState1}) {
        row->insert(row->end(), {state.real(), state.imag()});
        ++row;
      }
      input *= response.toOutput;
    }
  }
  return rows;
}

// Cholesky's lower factor of the rows' covariance, with each variance raised by the part `noise`.
std::vector<Row> covarianceFactor(const std::vector<Row>& rows, double noise) {
  std::vector<Row> factor(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      factor[i].push_back((dot(rows[i], rows[j]) - dot(factor[i], factor[j], j)) / factor[j][j]);
    }
    const double variance = dot(rows[i], rows[i]);
    const double unexplained = std::max(variance - dot(factor[i], factor[i]), 0.0);
    factor[i].push_back(std::sqrt(unexplained + noise * variance));
  }
  return factor;
}

void solve(const std::vector<Row>& factor, Row& x) {
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = (x[i] - dot(factor[i], x, i)) / factor[i][i];
  for (auto i = x.size(); i-- > 0;) {
    x[i] /= factor[i][i];
    for (std::size_t j = 0; j < i; ++j) x[j] -= factor[i][j] * x[i];
  }
}

// Writes the rows of a matrix, `pitch` apart, and returns its worst miss.
double mapStates(const Cascade& from, const Cascade& to, double* matrix, std::size_t pitch) {
  if (from.given == to.given) {
    for (std::size_t i = 0; i < 2 * to.sections.size(); ++i) matrix[i * pitch + i] = 1;
    return 0;
  }
  Sos both = from.given;
  both.insert(both.end(), to.given.begin(), to.given.end());
  const FrequencyGrid grid = gridFor(both);
  const std::vector<Row> known = stateResponses(from, grid);
  // Least squares, held back from leaning on digits that are only rounding.
  const std::vector<Row> factor =
      covarianceFactor(known, from.innerPrecision == Precision::Double ? 1e-12 : 1e-9);

  double worstMiss = 0;
  for (const Row& wanted : stateResponses(to, grid)) {
    Row covariances;
    for (const Row& row : known) covariances.push_back(dot(row, wanted));
    Row weights = covariances;
    solve(factor, weights);
    std::ranges::copy(weights, matrix);
    matrix += pitch;
    worstMiss = std::max(worstMiss, 1 - dot(weights, covariances) / dot(wanted, wanted));
  }
  return worstMiss;
}

}  // namespace

StateMap stateMap(const CascadeSet& from, const CascadeSet& to, int channels) {
  const std::size_t size = static_cast<std::size_t>(to.states()) * from.states();
  const bool shared = from.given.isShared() && to.given.isShared();
  StateMap map;
  std::map<std::pair<int, int>, int> matrixOfPair;
  for (int channel = 0; channel < (shared ? 1 : channels); ++channel) {
    const std::pair pair(from.given.indexOf(channel), to.given.indexOf(channel));
    const auto [entry, isNew] = matrixOfPair.try_emplace(pair, matrixOfPair.size());
    if (!shared) map.matrixOfChannel.push_back(entry->second);
    if (!isNew) continue;
    map.matrices.resize(map.matrices.size() + size);
    const double miss = mapStates(from.cascades[pair.first], to.cascades[pair.second],
                                  &map.matrices[entry->second * size], from.states());
    map.worstMiss = std::max(map.worstMiss, miss);
  }
  return map;
}

}  // namespace cudadsp
