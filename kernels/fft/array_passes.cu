#include "kernels/common/launch.cuh"
#include "kernels/fft/array_launches.h"

namespace cudadsp::kernels::fft {
namespace {

constexpr int kCheckThreads = 256;
constexpr int kBatch = 4;

CUDADSP_HOST_DEVICE std::int64_t batchesAlong(const Rearrangement::Axis& axis) {
  return (axis.length + kBatch - 1) / kBatch;
}

std::int64_t batchesIn(const Rearrangement& pass) {
  const Rearrangement::Axis& axis = pass.axes[pass.sourceAxis];
  return pass.items / axis.length * batchesAlong(axis);
}

// Neighbouring threads write neighbouring items. Each has several reads under way along the
// source's fastest axis; in a transposition these adjoin, so that it uses all that it fetches.
template <class Real, bool Transposes>
__global__ void rearrange(const Rearrangement pass, std::int64_t batches) {
  const Rearrangement::Axis axis = pass.axes[Transposes ? 1 : 0];
  const std::int64_t along = batchesAlong(axis);
  const std::int64_t across = Transposes ? pass.axes[0].length : 1;
  unsigned long long count = 0;
  forEachItem(batches, [&](std::int64_t i) {
    const std::int64_t batch = i / across % along;
    Rearrangement::Route line = pass.routeOf(i / across / along, Transposes ? 2 : 1);
    if constexpr (Transposes) line = Rearrangement::advance(line, pass.axes[0], i % across);
    const auto forEachRoute = [&](auto visit) {
      unroll<kBatch>([&]<int K> {
        const std::int64_t index = Transposes ? batch * kBatch + K : batch + K * along;
        if (index < axis.length) visit(K, Rearrangement::advance(line, axis, index));
      });
    };
    NumberPair<Real> items[kBatch] = {};
    forEachRoute([&](int k, const auto& route) { items[k] = pass.load<Real>(route); });
    forEachRoute([&](int k, const auto& route) { count += pass.store(route, items[k]); });
  });
  if (pass.tally != nullptr) addToTally(pass.tally->nonFinite, count);
}

// A thread looks at one row's spectrum, and the whole block searches each suspect row.
template <class Real>
__global__ void checkRows(const RowCheck check) {
  __shared__ bool suspect[kCheckThreads];
  const std::int64_t first = std::int64_t{blockIdx.x} * kCheckThreads;
  const std::int64_t own = first + threadIdx.x;
  suspect[threadIdx.x] = own < check.rows && check.isSuspect<Real>(own);
  if (!__syncthreads_or(suspect[threadIdx.x])) return;

  unsigned long long count = 0;
  for (int row = 0; row < kCheckThreads; ++row) {
    if (!suspect[row]) continue;
    for (int i = static_cast<int>(threadIdx.x); i < check.size; i += kCheckThreads) {
      count += isNonFinite<Real>(check.samples, (first + row) * check.size + i);
    }
  }
  addToTally(check.tally->nonFinite, count);
}

}  // namespace

cudaError_t launchPass(const Stream& stream, const Rearrangement& pass) {
  return visitReal(pass.precision, [&]<class Real>(Real) {
    return launch(pass.sourceAxis == 0 ? rearrange<Real, false> : rearrange<Real, true>,
                  gridForItems(batchesIn(pass), stream), stream, pass, batchesIn(pass));
  });
}

cudaError_t launchPass(const Stream& stream, const RowCheck& check) {
  const auto blocks = static_cast<unsigned>((check.rows + kCheckThreads - 1) / kCheckThreads);
  return visitReal(precisionFor(check.samples.type), [&]<class Real>(Real) {
    return launch(checkRows<Real>, {blocks, kCheckThreads}, stream, check);
  });
}

}  // namespace cudadsp::kernels::fft
