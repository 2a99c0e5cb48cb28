// The STFT in one kernel: convert, slice, window, transform and read out, in 32 bits.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/common/stream.h"
#include "kernels/fft/plan.h"
#include "kernels/framing/slices.h"
#include "kernels/stft/steps.h"

namespace cudadsp::kernels::stft {

using framing::SignalView;
using framing::Slices;

// A mel bank is cut into steps, each four aligned bins of one band. The kernel works through
// several equally long lists of steps at once, whose length is a multiple of kMelStepsAtOnce.
inline constexpr int kMelStepBins = 4;
inline constexpr int kMelStepsAtOnce = 3;

// Both are offsets in bytes into a row of floats, which spares the kernel some arithmetic.
struct alignas(8) MelStep {
  std::int32_t firstBin = 0;
  std::int32_t endsBand = -1;  // the band that is complete after this step, if any
};

struct MelSchedule {
  int bands = 0;  // 0 without a bank
  int stepCount = 0;
  const MelStep* steps = nullptr;  // [step][list]
  const float* weights = nullptr;  // [step][list][kMelStepBins]
};

struct Cepstrum {
  int coefficients = 0;          // 0 leaves the bands as they are
  const float* basis = nullptr;  // [band][coefficient]
};

// What the choice of a kernel depends on.
struct FusedStftJob {
  int size;
  bool iq;
  int channels;
  int bands;
  bool steps;        // any of steps.h, or slices shorter than the transform
  int windowedSize;  // of a slice that lies wholly under its window; else 0
};

// What a kernel's tables depend on.
struct FusedStftShape {
  fft::Plan plan;
  int melLists;
  int tileRows;
  int bundlesInWave;  // 0 if it sums none
};

// None if there is no kernel for that size, or if the card's shared memory is too small for it.
std::optional<FusedStftShape> fusedStftShape(const Stream& stream, const FusedStftJob& job);

// Where the slices that lie wholly in the fresh input are read: in place, or from planes.
struct FreshRows : SampleView {
  std::int64_t firstSlice;  // the stored numbers from `data` to slice 0, which may lie before it

  [[nodiscard]] CUDADSP_HOST_DEVICE int step() const { return static_cast<int>(frameStride); }
};

struct alignas(16) ClipExtent {
  std::int64_t frames;
  unsigned rows;
  unsigned endInnerRow;  // the first whose transform would read past the frames
};

// For more than one whole signal of one channel, with no carry. The slices are those of the first
// at its full width, and each clip has that many rows in the output.
struct Clips {
  unsigned count = 1;  // up to kMostFusedClips
  unsigned rowFloats = 0;
  std::int64_t inputPitch = 0;          // in bytes
  const ClipExtent* extents = nullptr;  // unless all have the full width
};

struct FusedStft {
  Slices slices;  // from 1 to kMostFusedRows rows
  FreshRows source;
  framing::Carry carry;  // up to kMostFusedCarry items
  const float* window;   // halved for real input
  const float* twiddles;
  float edgeGain;  // on the amplitude of a real signal's first and last bin
  Readout<float> readout;
  MelSchedule mel;
  float* output;
  Steps<float> steps;
  Cepstrum cepstrum;
  Clips clips;
  // A row of output is one channel's sum of the powers of so many slices, or of the last few.
  int bundleFrames = 1;
  bool maximum = false;  // in place of the sum
};

inline constexpr int kMostFusedClips = 65535;
inline constexpr std::int64_t kMostFusedRows = 1 << 30;
// Each block of the kernel is costly to start, so a large carry is cheaper in a launch of its own.
inline constexpr std::int64_t kMostFusedCarry = 1 << 16;

cudaError_t launchFusedStft(const Stream& stream, const FusedStftJob& job, const FusedStft& stft);

}  // namespace cudadsp::kernels::stft
