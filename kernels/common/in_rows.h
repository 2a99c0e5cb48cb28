#pragma once

#include <cstdint>

#include "kernels/common/sample.h"

namespace cudadsp::kernels {

// Tells a job each item's row and column. The type of `Index` holds the count of all items.
template <class Job, class Index>
struct InRows {
  static constexpr const char* kAction = Job::kAction;

  Job job;
  Index columns;

  CUDADSP_HOST_DEVICE void operator()(std::int64_t item, Tally& tally) const {
    const auto index = static_cast<Index>(item);
    job(index, index / columns, index % columns, tally);
  }
};

}  // namespace cudadsp::kernels
