#include "kernels/stft/launches.h"

namespace cudadsp::kernels::stft {

void averageOnCpu(const AveragePass& pass) {
  visitReal(pass.precision, [pass]<class Real>(Real) {
    for (std::int64_t group = 0; group < pass.groups(); ++group) {
      for (std::int64_t column = 0; column < pass.columns; ++column) {
        pass.finish<Real>(group, column, pass.part<Real>(group, column, 0, 1));
      }
    }
  });
}

}  // namespace cudadsp::kernels::stft
