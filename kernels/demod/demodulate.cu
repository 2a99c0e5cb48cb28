#include "kernels/common/for_each.cuh"
#include "kernels/common/in_rows.h"
#include "kernels/demod/demodulation.h"
#include "kernels/demod/gains.h"
#include "kernels/demod/levels.h"
#include "kernels/demod/scan.h"
#include "kernels/demod/sideband.h"
#include "kernels/demod/stereo.h"

using namespace cudadsp::kernels;
using namespace cudadsp::kernels::demod;

#define COMPILE_IN_ROWS(...) CUDADSP_COMPILE_FOR_EACH(InRows<__VA_ARGS__, std::int64_t>)

#define COMPILE_FOR(Real)                                        \
  CUDADSP_COMPILE_FOR_EACH(Demodulation<Real>);                  \
  COMPILE_IN_ROWS(SidebandAudio<Real>);                          \
  COMPILE_IN_ROWS(DemodulateAndMeasure<Real, PilotMeter<Real>>); \
  COMPILE_IN_ROWS(GatherPilot<Real>);                            \
  COMPILE_IN_ROWS(SplitStereo<Real>);                            \
  COMPILE_IN_ROWS(DemodulateAndMeasure<Real, LevelMeter<Real>>); \
  COMPILE_IN_ROWS(FindPeaks<Real>);                              \
  COMPILE_IN_ROWS(GatherLevels<Real>);                           \
  COMPILE_IN_ROWS(ApplyGains<Real>)

COMPILE_FOR(float);
COMPILE_FOR(double);
COMPILE_IN_ROWS(WalkChunks<GateScan>);
COMPILE_IN_ROWS(WalkChunks<ChunkScan<GateRule>>);
COMPILE_IN_ROWS(WalkChunks<EnvelopeScan>);
COMPILE_IN_ROWS(WalkChunks<ChunkScan<EnvelopeRule>>);
