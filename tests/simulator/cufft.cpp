// cuFFT for the simulator: batches of dense rows, with the real library's traps. It refuses data
// that is not aligned as complex, and scribbles over its work area. Complex-to-real misreads
// imaginary parts at DC and Nyquist, and destroys its input. At odd sizes a real row that is not
// finite spoils its neighbour.
#include <cufftXt.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>

#include "kernels/fft/dft.h"
#include "tests/simulator/simulator.h"

namespace cudadsp::simulator {
namespace {

using namespace kernels::fft;

constexpr int kPoison = 0xff;

struct Plan {
  RowFftSpec spec;
  std::int64_t rows = 0;
  std::size_t workBytes = 0;
  void* work = nullptr;
  cudaStream_t stream = nullptr;
  std::shared_ptr<bool> alive = std::make_shared<bool>(true);
};

struct Plans {
  std::mutex mutex;
  std::map<cufftHandle, Plan> byHandle;
  cufftHandle last = 0;
};

Plans& plans() {
  static Plans& all = *new Plans;
  return all;
}

template <class Use>
cufftResult withPlan(cufftHandle handle, Use use) {
  const std::scoped_lock lock(plans().mutex);
  const auto found = plans().byHandle.find(handle);
  if (found == plans().byHandle.end()) return CUFFT_INVALID_PLAN;
  use(found->second);
  return CUFFT_SUCCESS;
}

RowFftSpec specOf(cufftType type, int rank, const long long* sizes) {
  const bool wide = type == CUFFT_Z2Z || type == CUFFT_D2Z || type == CUFFT_Z2D;
  RowFftSpec spec{FftKind::Forward, wide ? Precision::Double : Precision::Single,
                  static_cast<int>(sizes[rank - 1])};
  std::copy_n(sizes, rank - 1, spec.outer.begin());
  if (type == CUFFT_R2C || type == CUFFT_D2Z) spec.kind = FftKind::RealForward;
  if (type == CUFFT_C2R || type == CUFFT_Z2D) spec.kind = FftKind::RealBackward;
  return spec;
}

void transformLines(RowFftSpec spec, const void* input, void* output, std::int64_t lines) {
  spec.outer = {1, 1};
  const RowDft dft(spec);
  std::vector<RowDft::Scratch> scratch(dft.scratchItems());
  dft.run(input, output, lines, scratch.data());
}

template <class Real>
void transformOuterAxes(const Plan& plan, std::complex<Real>* data) {
  const RowFftSpec& spec = plan.spec;
  const std::int64_t items = plan.rows * spec.outputNumbers() / 2;
  std::int64_t step = spec.outputNumbers() / 2;
  std::vector<std::complex<Real>> lines(items);
  for (const int length : spec.outer) {
    step /= length;
    const auto item = [&](std::int64_t i) -> auto& {
      return data[(i / length / step * length + i % length) * step + i / length % step];
    };
    for (std::int64_t i = 0; i < items; ++i) lines[i] = item(i);
    transformLines({spec.isReal() ? FftKind::Forward : spec.kind, spec.precision, length},
                   lines.data(), lines.data(), items / length);
    for (std::int64_t i = 0; i < items; ++i) item(i) = lines[i];
  }
}

void transform(const Plan& plan, void* input, void* output) {
  if (!*plan.alive) __builtin_trap();  // destroyed while its work was queued
  const RowFftSpec& spec = plan.spec;
  const bool toReal = spec.kind == FftKind::RealBackward;
  visitReal(spec.precision, [&]<class Real>(Real) {
    for (std::int64_t row = 0; toReal && row < plan.rows; ++row) {
      Real* bins = static_cast<Real*>(input) + row * spec.inputNumbers();
      bins[0] += bins[1] + (spec.size % 2 == 0 ? bins[spec.size + 1] : 0);
    }
    transformLines(spec, input, output, plan.rows * spec.lines());
    if (spec.lines() > 1) transformOuterAxes(plan, static_cast<std::complex<Real>*>(output));
    for (std::int64_t row = 1; spec.isReal() && spec.size % 2 != 0 && row < plan.rows; row += 2) {
      Real* own = static_cast<Real*>(output) + row * spec.outputNumbers();
      own[0] += 0 * own[-spec.outputNumbers()];
    }
  });
  if (toReal)
    std::memset(input, kPoison, plan.rows * spec.inputNumbers() * realBytes(spec.precision));
  if (plan.workBytes > 0) std::memset(plan.work, kPoison, plan.workBytes);
}

}  // namespace
}  // namespace cudadsp::simulator

using namespace cudadsp;
using namespace cudadsp::simulator;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)

cufftResult cufftCreate(cufftHandle* handle) {
  [[maybe_unused]] static const int added = std::atexit(cudadsp::simulator::unload);
  const std::scoped_lock lock(plans().mutex);
  *handle = ++plans().last;
  plans().byHandle[*handle];
  return CUFFT_SUCCESS;
}

cufftResult cufftDestroy(cufftHandle handle) {
  return withPlan(handle, [&](Plan& plan) {
    *plan.alive = false;
    plans().byHandle.erase(handle);
  });
}

cufftResult cufftSetAutoAllocation(cufftHandle /*handle*/, int automatic) {
  return automatic == 0 ? CUFFT_SUCCESS : CUFFT_NOT_IMPLEMENTED;
}

cufftResult cufftMakePlanMany64(cufftHandle handle, int rank, long long* sizes,
                                long long* inputEmbedding, long long /*inputStride*/,
                                long long /*inputDistance*/, long long* outputEmbedding,
                                long long /*outputStride*/, long long /*outputDistance*/,
                                cufftType type, long long rows, std::size_t* workBytes) {
  if (rank > 3 || inputEmbedding != nullptr || outputEmbedding != nullptr) {
    return CUFFT_NOT_IMPLEMENTED;
  }
  if (sizes[0] < 1 || rows < 1) return CUFFT_INVALID_SIZE;
  if (failsNow()) return CUFFT_ALLOC_FAILED;
  return withPlan(handle, [&](Plan& plan) {
    plan.spec = specOf(type, rank, sizes);
    plan.rows = rows;
    if (!std::has_single_bit(static_cast<unsigned>(plan.spec.size))) {
      plan.workBytes = rows * plan.spec.inputNumbers() * realBytes(plan.spec.precision);
    }
    *workBytes = plan.workBytes;
  });
}

cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream) {
  return withPlan(handle, [&](Plan& plan) { plan.stream = stream; });
}

cufftResult cufftSetWorkArea(cufftHandle handle, void* work) {
  return withPlan(handle, [&](Plan& plan) { plan.work = work; });
}

cufftResult cufftXtExec(cufftHandle handle, void* input, void* output, int direction) {
  Plan plan;
  withPlan(handle, [&](const Plan& stored) { plan = stored; });
  if (plan.rows == 0) return CUFFT_INVALID_PLAN;
  if (plan.workBytes > 0 && plan.work == nullptr) return CUFFT_NO_WORKSPACE;
  const auto bits = std::bit_cast<std::uintptr_t>(input) | std::bit_cast<std::uintptr_t>(output);
  if (bits % (std::size_t{2} * realBytes(plan.spec.precision)) != 0) return CUFFT_INVALID_VALUE;
  if (plan.spec.kind == FftKind::Forward && direction == CUFFT_INVERSE) {
    plan.spec.kind = FftKind::Backward;
  }
  const bool queued =
      !failsNow() && enqueue(plan.stream, [=] { transform(plan, input, output); }) == cudaSuccess;
  return queued ? CUFFT_SUCCESS : CUFFT_EXEC_FAILED;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter)
