#include "gpucore/operators/stft/frame_transform.h"
#include "gpucore/operators/stft/read_bins.h"

namespace cudadsp::cpu {

std::unique_ptr<FrameTransform> makeFusedTransform(Queue& /*queue*/,
                                                   const FrameTransformSpec& /*spec*/) {
  return nullptr;
}

void runPass(Queue& /*queue*/, const BinPass& pass) { readBins(pass); }

void runPass(Queue& /*queue*/, const AveragePass& pass) {
  visitFloat(pass.type, [pass]<class Real>(Real) {
    for (std::int64_t group = 0; group < pass.groups(); ++group) {
      for (std::int64_t column = 0; column < pass.columns; ++column) {
        pass.finish<Real>(group, column, pass.part<Real>(group, column, 0, 1));
      }
    }
  });
}

void runPass(Queue& /*queue*/, const LevelPass& pass) {
  visitFloat(pass.type, [pass]<class Real>(Real) {
    for (std::int64_t column = 0; column < pass.columns; ++column) pass.add<Real>(column);
  });
}

}  // namespace cudadsp::cpu
