#include "gpucore/operators/fir/engine.h"

#include "gpucore/operators/fir/convolver.h"
#include "gpucore/operators/samples/samples.h"
#include "gpucore/runtime/dispatch.h"

namespace cudadsp::fir {

SumEngine::SumEngine(Queue& queue, const Filter& filter, const std::vector<double>& taps)
    : taps_(uploadAs(queue, taps, filter.type.precision)),
      sum_{.taps = taps_.data(),
           .type = filter.type,
           .complexTaps = filter.complexTaps,
           .tapsForEachChannel = filter.tapSets > 1,
           .tapCount = filter.tapCount(),
           .up = filter.up,
           .down = filter.down} {}

void SumEngine::run(const Step& step) {
  if (step.outputs == 0) return;
  sum_.signal = step.signal;
  sum_.position = step.position;
  sum_.outputs = step.outputs;
  sum_.output = step.output;
  compute(sum_);
}

std::unique_ptr<Engine> makeFilterEngine(Queue& queue, const Filter& filter) {
  const bool plain = filter.tapSets == 1 && !filter.complexTaps;
  if (plain && Convolver::suits(filter)) return std::make_unique<Convolver>(queue, filter);
  return CUDADSP_DISPATCH(makeDirectEngine, queue, filter);
}

std::vector<double> foldTaps(const Filter& filter) {
  const int channels = filter.down;
  const std::size_t longest = tapsInPhase(filter.tapCount(), channels, 0);
  std::vector<double> table(longest * channels);
  for (int point = 0; point < channels; ++point) {
    const FoldColumn column = foldColumn(filter.tapCount(), channels, point);
    for (int i = 0; i < column.count; ++i) {
      table[i * channels + point] = filter.taps[column.lag + (column.count - 1 - i) * channels];
    }
  }
  return table;
}

}  // namespace cudadsp::fir
