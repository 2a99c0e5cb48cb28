#include <algorithm>

#include "kernels/common/for_each.cuh"
#include "kernels/common/in_rows.h"
#include "kernels/sos/delay.h"
#include "kernels/sos/direct_state.h"
#include "kernels/sos/edges.h"
#include "kernels/sos/launch.h"

namespace cudadsp::kernels::sos {
namespace {

constexpr int kSearchThreads = 256;

// A block takes `width` lanes, and the threads of a lane share its frames.
template <class Job>
__global__ void runSearch(Job job, int width) {
  const FiniteSearch& search = job.search;
  const int rows = static_cast<int>(blockDim.x) / width;
  const int row = static_cast<int>(threadIdx.x) / width;
  const int item = static_cast<int>(blockIdx.x * width + threadIdx.x % width);
  const int lane = search.firstLane + item;
  const bool wanted = item < search.lanes && job.wants(lane);
  const bool searches = wanted && search.frames > 0 && !isFinite(search.input, 0, lane);
  std::int64_t* found = dynamicShared<std::int64_t>() + threadIdx.x;
  *found = searches ? firstFinite(search.input, lane, row, search.frames, rows) : 0;
  __syncthreads();
  if (row > 0 || !wanted) return;
  std::int64_t frame = *found;
  for (int i = 1; searches && i < rows; ++i) frame = std::min(frame, found[i * width]);
  job(lane, frame);
}

}  // namespace

template <class Job>
cudaError_t launchSearch(const Stream& stream, const Job& job) {
  const int width = std::clamp(job.search.lanes / stream.multiprocessors, 1, kSearchThreads);
  const Grid grid{static_cast<unsigned>(divideUp(job.search.lanes, width)),
                  static_cast<unsigned>(kSearchThreads / width * width),
                  sizeof(std::int64_t) * kSearchThreads};
  return launch(runSearch<Job>, grid, stream, job, width);
}

template cudaError_t launchSearch(const Stream&, const ChannelStart&);
template cudaError_t launchSearch(const Stream&, const FirstFinite&);

}  // namespace cudadsp::kernels::sos

CUDADSP_COMPILE_FOR_EACH(cudadsp::kernels::sos::StateStart);
CUDADSP_COMPILE_FOR_EACH(cudadsp::kernels::sos::OddExtension);
CUDADSP_COMPILE_FOR_EACH(cudadsp::kernels::sos::LevelBeyondPadding);
CUDADSP_COMPILE_FOR_EACH(cudadsp::kernels::sos::Crossfade);
CUDADSP_COMPILE_FOR_EACH(cudadsp::kernels::sos::DirectStart);
CUDADSP_COMPILE_FOR_EACH(cudadsp::kernels::sos::DirectEnd);
CUDADSP_COMPILE_FOR_EACH(cudadsp::kernels::sos::DelayStart);
CUDADSP_COMPILE_FOR_EACH(cudadsp::kernels::InRows<cudadsp::kernels::sos::Delay, std::int64_t>);
