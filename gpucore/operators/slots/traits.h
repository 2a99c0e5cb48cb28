// What a batch has to know of an operator.
#pragma once

#include <cstdint>

#include "gpucore/operators/slot_edges.h"

namespace cudadsp {

// Its own, or those of an operator that needs none.
const SlotEdges& edgesOf(const Operator& op);

double framesPerSecond(const StreamFormat& format);

// So many input frames make so many output frames, after which an operator behaves as at first.
struct Period {
  std::int64_t input = 1;
  std::int64_t output = 1;
};

// Throws a SettingError if `op` cannot keep that many slots apart.
Period periodInABatch(const Operator& op, int slots);

// Whether a run can go on from the state that the frames before it leave in `op`.
bool takesLeadIn(const Operator& op);

}  // namespace cudadsp
