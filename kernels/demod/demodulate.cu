#include "kernels/common/for_each.cuh"
#include "kernels/common/in_rows.h"
#include "kernels/demod/demodulation.h"
#include "kernels/demod/gains.h"
#include "kernels/demod/levels.h"
#include "kernels/demod/scan.h"
#include "kernels/demod/stereo.h"

namespace cudadsp::kernels::demod {
namespace {

// As runForEach, which would take so many registers that too few loads were under way.
template <class Job, int Blocks>
__global__ void __launch_bounds__(256, Blocks)
    measure(std::int64_t count, const Job job, Tally* tally) {
  Tally counts;
  forEachItem(count, [&](std::int64_t index) { job(index, counts); });
  addToTally(tally->nonFinite, counts.nonFinite);
}

}  // namespace

template <class Real, class Meter>
cudaError_t launchMeasuring(const Stream& stream, const DemodulateAndMeasure<Real, Meter>& pass,
                            Tally* tally) {
  using Job = InRows<DemodulateAndMeasure<Real, Meter>, std::int64_t>;
  const Job job{pass, pass.demodulation.channels};
  const std::int64_t count = pass.span.rows() * job.columns;
  return launch(measure < Job, sizeof(Real) == sizeof(float) ? 3 : 2 >, gridForItems(count, stream),
                stream, count, job, tally);
}

}  // namespace cudadsp::kernels::demod

using namespace cudadsp::kernels;
using namespace cudadsp::kernels::demod;

#define COMPILE_IN_ROWS(...) CUDADSP_COMPILE_FOR_EACH(InRows<__VA_ARGS__, std::int64_t>)
#define COMPILE_MEASURING(...)                 \
  template cudaError_t demod::launchMeasuring( \
      const Stream&, const DemodulateAndMeasure<__VA_ARGS__>&, cudadsp::Tally*)

#define COMPILE_FOR(Real)                       \
  CUDADSP_COMPILE_FOR_EACH(Demodulation<Real>); \
  COMPILE_MEASURING(Real, PilotMeter<Real>);    \
  COMPILE_IN_ROWS(GatherPilot<Real>);           \
  COMPILE_IN_ROWS(SplitStereo<Real>);           \
  COMPILE_MEASURING(Real, LevelMeter<Real>);    \
  COMPILE_IN_ROWS(FindPeaks<Real>);             \
  COMPILE_IN_ROWS(GatherLevels<Real>);          \
  COMPILE_IN_ROWS(ApplyGains<Real>)

COMPILE_FOR(float);
COMPILE_FOR(double);
COMPILE_IN_ROWS(WalkChunks<GateScan>);
COMPILE_IN_ROWS(WalkChunks<ChunkScan<GateRule>>);
COMPILE_IN_ROWS(WalkChunks<EnvelopeScan>);
COMPILE_IN_ROWS(WalkChunks<ChunkScan<EnvelopeRule>>);
