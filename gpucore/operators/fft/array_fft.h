#pragma once

#include <array>
#include <memory>
#include <vector>

#include "gpucore/format/stream_format.h"
#include "gpucore/operators/fft/array.h"
#include "gpucore/operators/fft/row_fft.h"
#include "gpucore/runtime/device_memory.h"

namespace cudadsp {

struct ArrayView;

// The options of NumPy's fftn, ifftn, rfftn and irfftn.
struct ArrayFftSpec {
  FftKind kind = FftKind::Forward;
  SampleType type = SampleType::F32;  // or F64
  // Negative ones count from the end. Empty means the last axes, one for each length, or all.
  std::vector<int> axes;
  // Of the signal along each of `axes`. The input is cut, or filled up with zeros, to suit. Empty
  // means the input's own, or 2 (bins - 1) along a one-sided axis.
  std::vector<int> lengths;
  FftNorm norm = FftNorm::Backward;
  // For the real kinds: the spectrum holds length / 2 + 1 bins along the last of `axes`.
  bool onesided = true;
  // The spectrum has its negative frequencies first, along each two-sided axis.
  bool shift = false;
  // Adds the non-finite items that it reads to the queue's tally.
  bool countsNonFinite = false;
};

// Makes every axis count from 0, and lists all if none is. Throws a SettingError for an axis that
// an array of that rank lacks, or that comes twice.
std::vector<int> resolveAxes(std::vector<int> axes, int rank);

// The factor that `norm` gives to a transform of that many points.
double normScale(FftNorm norm, bool inverse, double points);

// A transform over any axes of a strided array of any rank, in memory that the queue's device can
// reach. It plans when it is made, and keeps its scratch memory from run to run.
class ArrayFft {
 public:
  // `inputShape` gives the rank and the default lengths.
  ArrayFft(Queue& queue, ArrayFftSpec spec, const Shape& inputShape);

  [[nodiscard]] Shape outputShape(Shape inputShape) const;

  // Queues the transform of an array of any shape of that rank. The input stays as it is, unless
  // the output overlaps it. What does not fit is a FormatError, and then nothing is queued.
  void run(const InputArray& input, const OutputArray& output);

 private:
  struct Axis {
    int index;
    int length;
    bool halved;  // the real transform runs along it
  };
  // One row transform: along one axis, or along the array's last few.
  struct Step {
    std::vector<Axis> axes;
    RowFftSpec spec;
    std::unique_ptr<RowFft> fft;
  };

  bool addStep(std::vector<Axis> axes);
  [[nodiscard]] bool isOneBlock() const;
  [[nodiscard]] ArrayView rowsOf(const Step& step, Shape shape, bool spectrum) const;
  [[nodiscard]] bool isInverse() const;
  [[nodiscard]] bool shifts(const Axis& axis) const;
  [[nodiscard]] bool shiftsAny(const std::vector<Axis>& axes) const;
  std::byte* nextScratch(std::size_t bytes);
  InputArray aligned(InputArray input);
  void gather(const Step& step, const ArrayView& source, ArrayView& rows, double scale);
  void finalPass(const ArrayView& source, const ArrayView& target, double scale);

  Queue& queue_;
  ArrayFftSpec spec_;
  Precision precision_;
  std::size_t rank_;
  double scale_ = 1;
  std::vector<Axis> axes_;
  std::vector<Step> steps_;
  std::array<DeviceMemory, 2> scratch_;
  std::size_t turn_ = 0;
  DeviceMemory alignedInput_;
};

}  // namespace cudadsp
