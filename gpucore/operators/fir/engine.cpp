#include "gpucore/operators/fir/engine.h"

#include "gpucore/operators/fir/convolver.h"
#include "gpucore/operators/fir/shifter.h"
#include "gpucore/runtime/dispatch.h"

namespace cudadsp::fir {
namespace {

// A convolution costs about the same for each sample at the high rate, whatever its taps. These are
// the lengths at which direct sums cost as much, on an H100 and on a processor with AVX2.
std::int64_t mostDirectTaps(const Queue& queue, const Filter& filter) {
  const std::int64_t period = std::int64_t{filter.up} * filter.down;
  if (queue.device().backend() == Backend::Cpu) return 192 * period;
  if (filter.type.precision == Precision::Double) return period == 1 ? 8 : 24 * period;
  if (period == 1) return filter.tapSets > 1 || filter.complexTaps ? 16 : 48;
  return (filter.up == 1 ? 128 : 256) * period;
}

}  // namespace

std::unique_ptr<Engine> makeSumEngine(Queue& queue, const Filter& filter) {
  return CUDADSP_DISPATCH(makeDirectEngine, queue, filter);
}

std::unique_ptr<Engine> makeFilterEngine(Queue& queue, const Filter& filter) {
  if (filter.tapCount() <= mostDirectTaps(queue, filter)) return makeSumEngine(queue, filter);
  if (auto shifter = makeShifter(queue, filter)) return shifter;
  return std::make_unique<Convolver>(queue, filter);
}

}  // namespace cudadsp::fir
