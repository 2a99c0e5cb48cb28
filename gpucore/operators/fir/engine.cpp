#include "gpucore/operators/fir/engine.h"

#include "gpucore/operators/fir/convolver.h"
#include "gpucore/runtime/dispatch.h"

namespace cudadsp::fir {

std::unique_ptr<Engine> makeSumEngine(Queue& queue, const Filter& filter) {
  return CUDADSP_DISPATCH(makeDirectEngine, queue, filter);
}

std::unique_ptr<Engine> makeFilterEngine(Queue& queue, const Filter& filter) {
  constexpr std::int64_t kMostDirectTaps = 64;
  if (filter.tapCount() > kMostDirectTaps * filter.up * filter.down) {
    return std::make_unique<Convolver>(queue, filter);
  }
  return makeSumEngine(queue, filter);
}

}  // namespace cudadsp::fir
