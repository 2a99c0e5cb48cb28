#pragma once

#include "kernels/mask/mask.h"

namespace cudadsp::kernels::mask {

// The bins from `first` to `end`, in rows of `columns`. It counts nothing.
template <class Real>
void maskOnCpu(const Masking<Real>& job, std::int64_t columns, std::int64_t first,
               std::int64_t end);

}  // namespace cudadsp::kernels::mask
