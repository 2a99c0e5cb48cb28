#pragma once

#include "kernels/convolution/spoiling.h"
#include "kernels/tuner/reception.h"

namespace cudadsp::kernels::tuner {

// One of `workers` does its share, and returns the non-finite samples that it counted.
CUDADSP_HOST_DEVICE unsigned long long spoil(const Spoiling& spoiling, std::int64_t worker,
                                             std::int64_t workers) {
  const Reception& reception = spoiling.reception;
  const Schedule& schedule = reception.schedule;
  const std::int64_t oldest = spoiling.anchor - schedule.reach;
  if (!spoiling.marks.anyFrom(spoiling.countedFrames > 0 && oldest > 0 ? 0 : oldest)) return 0;
  for (std::int64_t item = worker; item < std::int64_t{schedule.outputs} * reception.receiverCount;
       item += workers) {
    const auto output = static_cast<int>(item / reception.receiverCount);
    const std::int64_t newest =
        spoiling.anchor + static_cast<std::int64_t>(schedule.positionOf(output)) + schedule.reach;
    if (!spoiling.marks.anyAmong(newest, 2 * schedule.reach, 0, 1)) continue;
    const std::int64_t index = std::int64_t{output} * reception.channels +
                               reception.receivers[item % reception.receiverCount].channel;
    visitReal(reception.precision, [&](auto real) {
      static_cast<NumberPair<decltype(real)>*>(reception.output)[index] = {NAN, NAN};
    });
  }
  return convolution::countNonFinite(spoiling.signal, spoiling.countedFrames, worker, workers);
}

}  // namespace cudadsp::kernels::tuner
