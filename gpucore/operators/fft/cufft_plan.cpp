#include "gpucore/operators/fft/cufft_plan.h"

#include <cufftXt.h>

#include <bit>
#include <iterator>
#include <utility>
#include <vector>

#include "gpucore/error.h"
#include "gpucore/runtime/cuda/cufft_library.h"
#include "gpucore/runtime/cuda/launch.h"

namespace cudadsp::cuda {
namespace {

// A batch of this many points, or with this much work area, dwarfs the cost of its launch.
constexpr std::int64_t kEnoughPoints = 1 << 27;
constexpr std::size_t kEnoughWorkBytes = 128 << 20;

// Batch sizes double, but large batches of short rows go in quarter steps: such a call is so quick
// that each further launch shows, and its handles are cheap.
std::int64_t nextBatchSize(std::int64_t rows, std::int64_t points) {
  const bool fine = points <= 8192 && rows * points >= 1 << 21;
  return rows + static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(rows)) / (fine ? 4 : 1);
}

void checkCufft(cufftResult result, std::string_view action) {
  if (result == CUFFT_SUCCESS) return;
  if (result == CUFFT_ALLOC_FAILED) {
    throw DeviceError("cuFFT failed to ", action, ": out of memory");
  }
  throw DeviceError("cuFFT failed to ", action, ": cufftResult ", static_cast<int>(result));
}

cufftType typeOf(const RowFftSpec& spec) {
  const bool wide = spec.precision == Precision::Double;
  if (spec.kind == FftKind::RealForward) return wide ? CUFFT_D2Z : CUFFT_R2C;
  if (spec.kind == FftKind::RealBackward) return wide ? CUFFT_Z2D : CUFFT_C2R;
  return wide ? CUFFT_Z2Z : CUFFT_C2C;
}

}  // namespace

CufftPlan::Batch::Batch(const Device& device) : device(device) {
  checkCufft(CUDADSP_CUFFT(cufftCreate)(&handle), "start a plan");
}

CufftPlan::Batch::~Batch() {
  releaseOn(device, [&] { CUDADSP_CUFFT(cufftDestroy)(handle); });
}

CufftPlan::CufftPlan(const Device& device, const RowFftSpec& spec) : device_(device) {
  const DeviceScope scope(device_);
  std::int64_t rows = 1;
  while (addBatch(spec, rows) < kEnoughWorkBytes && rows * spec.points() < kEnoughPoints) {
    rows = nextBatchSize(rows, spec.points());
  }
  armGate();
}

CufftPlan::~CufftPlan() { users_.waitQuietly(); }

void CufftPlan::leave(Queue& queue) noexcept {
  const std::scoped_lock lock(mutex_);
  users_.addAllOf(queue);
}

std::size_t CufftPlan::addBatch(const RowFftSpec& spec, std::int64_t rows) {
  Batch& batch = batches_.try_emplace(rows, device_).first->second;
  const std::string action = concat("plan a transform of size ", spec.points());
  std::vector<long long> sizes(spec.outer.begin(), spec.outer.end());
  std::erase(sizes, 1);
  sizes.push_back(spec.size);
  checkCufft(CUDADSP_CUFFT(cufftSetAutoAllocation)(batch.handle, 0), action);
  checkCufft(CUDADSP_CUFFT(cufftMakePlanMany64)(batch.handle, static_cast<int>(sizes.size()),
                                                sizes.data(), nullptr, 1, 0, nullptr, 1, 0,
                                                typeOf(spec), rows, &batch.workBytes),
             action);
  return batch.workBytes;
}

std::int64_t CufftPlan::batchAtMost(std::int64_t rows) const {
  return std::prev(batches_.upper_bound(rows))->first;
}

std::optional<std::int64_t> CufftPlan::batchAtLeast(std::int64_t rows) const {
  const auto batch = batches_.lower_bound(rows);
  return batch == batches_.end() ? std::nullopt : std::optional(batch->first);
}

void CufftPlan::run(Queue& queue, const Piece& piece, DeviceMemory& work) {
  const Batch& batch = batches_.at(piece.rows);
  work.reserve(batch.workBytes);

  const DeviceScope scope(device_);
  const std::scoped_lock lock(mutex_);
  checkCufft(CUDADSP_CUFFT(cufftSetStream)(batch.handle, streamOf(queue).handle), "take a stream");
  if (batch.workBytes > 0) {
    checkCufft(CUDADSP_CUFFT(cufftSetWorkArea)(batch.handle, work.data()), "take a work area");
  }
  checkCufft(CUDADSP_CUFFT(cufftXtExec)(batch.handle, const_cast<void*>(piece.input), piece.output,
                                        piece.backward ? CUFFT_INVERSE : CUFFT_FORWARD),
             "run a transform");
  if (!std::exchange(hasRun_, true)) armGate();
}

}  // namespace cudadsp::cuda
