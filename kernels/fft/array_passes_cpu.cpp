#include "kernels/fft/array_launches.h"

namespace cudadsp::kernels::fft {

std::uint64_t runOnCpu(const Rearrangement& pass) {
  const Rearrangement::Axis fastest = pass.axes[0];
  std::uint64_t count = 0;
  visitReal(pass.precision, [&]<class Real>(Real) {
    for (std::int64_t line = 0; line < pass.items / fastest.length; ++line) {
      const Rearrangement::Route start = pass.routeOf(line, 1);
      for (std::int64_t i = 0; i < fastest.length; ++i) {
        const Rearrangement::Route route = Rearrangement::advance(start, fastest, i);
        count += pass.store(route, pass.load<Real>(route));
      }
    }
  });
  return pass.tally != nullptr ? count : 0;
}

std::uint64_t runOnCpu(const RowCheck& check) {
  std::uint64_t count = 0;
  visitReal(precisionFor(check.samples.type), [&]<class Real>(Real) {
    for (std::int64_t row = 0; row < check.rows; ++row) {
      if (!check.isSuspect<Real>(row)) continue;
      for (int i = 0; i < check.size; ++i) {
        count += isNonFinite<Real>(check.samples, row * check.size + i);
      }
    }
  });
  return count;
}

}  // namespace cudadsp::kernels::fft
