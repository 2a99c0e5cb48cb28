#include "gpucore/operators/fir/sum_engines.h"

#include <algorithm>
#include <numeric>

#include "gpucore/operators/samples/samples.h"

namespace cudadsp::fir {

SumEngine::SumEngine(Queue& queue, const Filter& filter, const std::vector<double>& taps)
    : queue_(queue), filter_(filter), taps_(uploadAs(queue, taps, filter.type.precision)) {}

void SumEngine::run(const Step& step) {
  if (step.outputs == 0) return;
  const ValueType type = filter_.type;
  const SampleView dense{static_cast<std::byte*>(step.output), filter_.channels * type.numbers(),
                         type.numbers(), type.stored(), type.complex};
  compute({.signal = step.signal,
           .output = step.storedOutput.value_or(dense),
           .tally = queue_.tally(),
           .taps = taps_.data(),
           .type = type,
           .complexTaps = filter_.complexTaps,
           .tapSets = filter_.tapSets,
           .tapCount = filter_.tapCount(),
           .up = filter_.up,
           .down = filter_.down,
           .position = step.position,
           .firstOutput = step.firstOutput,
           .outputs = step.outputs});
}

FoldEngine::FoldEngine(Queue& queue, const Filter& filter, int channels,
                       const std::vector<double>& taps)
    : taps_(uploadAs(queue, taps, filter.type.precision)),
      fold_{.taps = taps_.data(),
            .type = filter.type,
            .oversample = static_cast<std::uint8_t>(channels / filter.down),
            .tapCount = filter.tapCount(),
            .channels = channels} {}

void FoldEngine::run(const Step& step) {
  if (step.outputs == 0) return;
  fold_.signal = step.signal;
  fold_.firstHop = static_cast<std::uint8_t>(step.firstOutput % fold_.oversample);
  fold_.position = step.position;
  fold_.outputs = step.outputs;
  fold_.output = step.output;
  compute(fold_);
}

std::optional<Band> planBand(const Filter& filter, int slots, int rowMultiple,
                             std::int64_t mostWeights) {
  const int common = std::gcd(filter.up, filter.down);
  const int period = filter.up / common;
  const int groupOutputs = slots / filter.numbersPerTap();
  // The shortest lap that leaves at most an eighth of its groups' slots idle.
  int lapOutputs = period;
  while (7 * divideUp(lapOutputs, groupOutputs) * groupOutputs > 8 * lapOutputs)
    lapOutputs += period;
  lapOutputs = divideUp(lapOutputs, groupOutputs) * groupOutputs / period * period;
  const int groups = divideUp(lapOutputs, groupOutputs);
  const std::int64_t reach =
      filter.longestPhase() + divideUp(std::int64_t{groupOutputs - 1} * filter.down, filter.up);
  const std::int64_t rows = divideUp(reach, rowMultiple) * rowMultiple;
  if (rows > mostWeights / slots / groups / filter.tapSets) return std::nullopt;
  return Band{.slots = slots,
              .rows = static_cast<int>(rows),
              .groups = groups,
              .groupOutputs = groupOutputs,
              .lapOutputs = lapOutputs,
              .lapInputs = lapOutputs / period * (filter.down / common),
              .phase = filter.delay % filter.up,
              .period = period};
}

std::vector<double> bandWeights(const Filter& filter, const Band& band) {
  const std::int64_t matrixSize = std::int64_t{band.rows} * band.slots;
  std::vector<double> weights(matrixSize * band.groups * filter.tapSets);
  const int parts = filter.numbersPerTap();
  const DirectSum shape{.tapCount = filter.tapCount(), .up = filter.up, .down = filter.down};
  for (int set = 0; set < filter.tapSets; ++set) {
    const std::span<const double> taps = filter.tapsOf(set);
    for (int output = 0; output < band.lapOutputs; ++output) {
      const int group = output / band.groupOutputs;
      const std::int64_t position = band.phase + std::int64_t{output} * filter.down;
      const std::int64_t slot =
          (set * band.groups + group) * matrixSize + output % band.groupOutputs * parts;
      std::int64_t row = position / filter.up - band.firstRow(shape, group);
      for (std::int64_t tap = position % filter.up; tap < shape.tapCount; tap += filter.up, --row) {
        std::copy_n(&taps[tap * parts], parts, &weights[slot + row * band.slots]);
      }
    }
  }
  return weights;
}

}  // namespace cudadsp::fir
