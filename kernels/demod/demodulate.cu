#include "kernels/common/for_each.cuh"
#include "kernels/common/in_rows.h"
#include "kernels/demod/demodulation.h"
#include "kernels/demod/levels.h"
#include "kernels/demod/subcarriers.h"

using namespace cudadsp::kernels;

#define COMPILE_FOR(Real)                                                     \
  CUDADSP_COMPILE_FOR_EACH(demod::Demodulation<Real>);                        \
  CUDADSP_COMPILE_FOR_EACH(demod::DecideGains<Real>);                         \
  CUDADSP_COMPILE_FOR_EACH(InRows<demod::SidebandAudio<Real>, std::int64_t>); \
  CUDADSP_COMPILE_FOR_EACH(InRows<demod::TunePilot<Real>, std::int64_t>);     \
  CUDADSP_COMPILE_FOR_EACH(InRows<demod::SplitStereo<Real>, std::int64_t>);   \
  CUDADSP_COMPILE_FOR_EACH(InRows<demod::FindPeaks<Real>, std::int64_t>);     \
  CUDADSP_COMPILE_FOR_EACH(InRows<demod::ApplyGains<Real>, std::int64_t>)

COMPILE_FOR(float);
COMPILE_FOR(double);
CUDADSP_COMPILE_FOR_EACH(InRows<demod::AddEnergy, std::int64_t>);
