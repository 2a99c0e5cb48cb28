#include "gpucore/operators/fft/array_passes.h"

#include "gpucore/runtime/tally.h"

namespace cudadsp::cpu {

void rearrange(Queue& /*queue*/, const Rearrangement& pass) {
  const Rearrangement::Axis fastest = pass.axes[0];
  std::uint64_t count = 0;
  visitFloat(pass.type, [&]<class Real>(Real) {
    for (std::int64_t line = 0; line < pass.items / fastest.length; ++line) {
      const Rearrangement::Route start = pass.routeOf(line, 1);
      for (std::int64_t i = 0; i < fastest.length; ++i) {
        const Rearrangement::Route route = Rearrangement::advance(start, fastest, i);
        count += pass.store(route, pass.load<Real>(route));
      }
    }
  });
  if (pass.tally != nullptr) addToTally(pass.tally->nonFinite, count);
}

void checkRows(Queue& queue, const RowCheck& check) {
  std::uint64_t count = 0;
  visitFloat(check.samples.type, [&]<class Real>(Real) {
    for (std::int64_t row = 0; row < check.rows; ++row) {
      if (!check.isSuspect<Real>(row)) continue;
      for (int i = 0; i < check.size; ++i) {
        count += isNonFinite<Real>(check.samples, row * check.size + i);
      }
    }
  });
  addToTally(queue.tally()->nonFinite, count);
}

}  // namespace cudadsp::cpu
