#include "gpucore/operators/fir/engine.h"

#include "gpucore/operators/fir/convolver.h"
#include "gpucore/operators/fir/shifter.h"
#include "gpucore/operators/fir/sum_engines.h"
#include "gpucore/runtime/dispatch.h"

namespace cudadsp::fir {

std::unique_ptr<Engine> makeSumEngine(Queue& queue, const Filter& filter) {
  return CUDADSP_DISPATCH(makeDirectEngine, queue, filter);
}

std::unique_ptr<Engine> makeFilterEngine(Queue& queue, const Filter& filter) {
  if (filter.tapCount() <= CUDADSP_DISPATCH(mostDirectTaps, queue, filter)) {
    return makeSumEngine(queue, filter);
  }
  if (auto shifter = makeShifter(queue, filter)) return shifter;
  return std::make_unique<Convolver>(queue, filter);
}

}  // namespace cudadsp::fir
