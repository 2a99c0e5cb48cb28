#pragma once

#include <cstdint>

#include "kernels/common/sample.h"
#include "kernels/common/stream.h"

namespace cudadsp::kernels {

template <class Job>
cudaError_t launchForEach(const Stream& stream, std::int64_t count, const Job& job, Tally* tally);

}  // namespace cudadsp::kernels
