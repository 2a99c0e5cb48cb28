#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "gpucore/design/mel.h"
#include "gpucore/operators/framing/framer.h"
#include "kernels/stft/passes.h"

namespace cudadsp {

using kernels::stft::BinForm;
using kernels::stft::Emphasis;
using kernels::stft::Readout;
using kernels::stft::Steps;

struct SliceTransformSpec {
  Precision precision = Precision::Single;
  bool iq = false;
  int channels = 1;
  SampleType type = SampleType::F32;  // in which fresh input comes, unless as floats
  int hop = 0;
  bool averaged = false;       // its powers are
  std::vector<double> window;  // as long as the transform, with any scaling in it
  bool shift = false;          // IQ only
  double edgeGain = 1;         // on the amplitude at 0 Hz and Nyquist; real only
  Readout<double> readout;
  std::vector<MelBand> bands;  // if any, they take the place of the bins
  int zerosAfter = 0;          // by so much a slice is shorter than the transform
  Steps<double> steps;
  std::vector<double> cepstrum;  // if any, [band][coefficient]; those take the place of the bands
  // The input lies channel by channel, and holds every slice whole. Only for makeFusedTransform.
  bool planar = false;

  [[nodiscard]] int size() const { return static_cast<int>(window.size()); }
  [[nodiscard]] int bins() const { return iq ? size() : size() / 2 + 1; }
  [[nodiscard]] int sliceSize() const { return size() - zerosAfter; }
  [[nodiscard]] int binsOrBands() const {
    return bands.empty() ? bins() : static_cast<int>(bands.size());
  }
  [[nodiscard]] int coefficients() const {
    return static_cast<int>(cepstrum.size()) / binsOrBands();
  }
  [[nodiscard]] int columns() const { return cepstrum.empty() ? binsOrBands() : coefficients(); }
  // Whether there is more to do than a window, a transform and bands of power.
  [[nodiscard]] bool hasSteps() const {
    return zerosAfter > 0 || steps.any() || steps.magnitudes || steps.logOffset != 0 ||
           !cepstrum.empty();
  }
  [[nodiscard]] int nyquistBin() const { return !iq && size() % 2 == 0 ? size() / 2 : -1; }
  // Of one row of output.
  [[nodiscard]] std::int64_t rowBytes() const {
    return std::int64_t{columns()} * realBytes(precision) *
           (readout.form == BinForm::Complex ? 2 : 1);
  }
};

// Whole signals of one channel each, which lie equally far apart.
struct ClipBatch {
  struct Extent {
    std::int64_t frames;
    std::int64_t slices;
  };

  Slices first;  // at its full width
  int count = 1;
  std::int64_t inputPitch = 0;  // in bytes
  std::int64_t rowBytes = 0;    // of the output
  std::vector<Extent> extents;  // unless all have the full width

  [[nodiscard]] Slices slicesOf(int clip) const;
};

// Windows, transforms and reads out the rows of slices.
class SliceTransform {
 public:
  virtual ~SliceTransform() = default;
  // Does all of the step's work, and writes a row of output for each row of its slices.
  virtual void run(const FramerStep& step, void* output) = 0;

  // For a transform of one channel. Each clip gets as many rows as the full width has, of which
  // those past its own are zeros.
  virtual void runClips(Queue& queue, const ClipBatch& batch, void* output);
  // Whether that takes one launch, and not some for each clip.
  [[nodiscard]] virtual bool runsClipsAtOnce() const { return false; }

  // How many of these slices' powers it would combine into one frame: a divisor of `groupFrames`.
  [[nodiscard]] virtual int bundleFramesFor(const Slices& /*slices*/,
                                            std::int64_t /*groupFrames*/) const {
    return 1;
  }
  // As `run`, with the sum or the maximum of each bundle of so many slices. The last may be short.
  virtual void runInBundles(const FramerStep& step, int /*bundleFrames*/, bool /*maximum*/,
                            void* output) {
    run(step, output);
  }
};

inline constexpr int kLongestFusedTransform = 1 << 20;

// One kernel, or two for long slices. Null unless the backend has them for the job.
std::unique_ptr<SliceTransform> makeFusedTransform(Queue& queue, const SliceTransformSpec& spec);
// That, or else passes around a RowFft.
std::unique_ptr<SliceTransform> makeSliceTransform(Queue& queue, const SliceTransformSpec& spec);

// How many items of that size belong in scratch memory at once: one at least.
std::int64_t scratchItems(const Queue& queue, std::int64_t itemBytes);

// Calls `body` with parts of `step` that have at most `slices` slices, and once if it has none.
template <class Body>
void forEachPart(const FramerStep& step, std::int64_t slices, Body body) {
  FramerStep part = step;
  std::int64_t first = 0;
  do {
    const std::int64_t left = step.slices.count - first;
    part.slices = step.slices.subset(first, left < slices ? left : slices);
    body(part, first);
    part.carry.start = part.carry.signal.end;  // it is done with the first part
    first += slices;
  } while (first < step.slices.count);
}

namespace cuda {
std::unique_ptr<SliceTransform> makeFusedTransform(Queue& queue, const SliceTransformSpec& spec);
}  // namespace cuda

}  // namespace cudadsp
