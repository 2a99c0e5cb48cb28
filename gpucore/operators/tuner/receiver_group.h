#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "gpucore/design/resampling.h"
#include "gpucore/operators/fft/row_fft.h"
#include "gpucore/operators/fir/non_finite_marks.h"
#include "kernels/tuner/reception.h"

namespace cudadsp::tuner {

// What all receivers of a tuner have in common.
struct Band {
  double rate;  // of the input
  Ratio ratio;
  Precision precision;
  int channels;  // of the output

  // The input frame at or before which an output lies.
  [[nodiscard]] std::int64_t frameOf(std::int64_t output) const {
    return static_cast<std::int64_t>(__int128_t{output} * ratio.down / ratio.up);
  }
};

struct Member {
  int channel;
  double bandwidth;
};

// The outputs to make, and all the input that they need.
struct Step {
  kernels::fir::Signal signal;
  std::int64_t origin;  // the signal's frame 0, counted from the start of the run
  std::int64_t firstOutput;
  std::int64_t outputs;
  void* output;
  std::int64_t countedFrames;  // the signal's first frames, whose non-finite samples are counted
};

// Receivers whose bandwidths are near enough to each other to share one size of transform.
class ReceiverGroup {
 public:
  // Of the transform for a group whose widest receiver has that bandwidth.
  static int sizeFor(const Band& band, double bandwidth);
  // The narrowest receiver that a transform of that size serves.
  static double leastBandwidth(const Band& band, int size);
  static constexpr int kLargestSize = 1 << 27;

  // The members are silent until they are tuned.
  ReceiverGroup(Queue& queue, const Band& band, int size, std::vector<Member> members);

  // The input frames to either side of an output that it depends on.
  [[nodiscard]] int reach() const { return reach_; }
  // The most outputs that one segment is sure to make.
  [[nodiscard]] int outputsPerSegment() const { return outputsPerSegment_; }

  // Takes each member's offset in Hz from its channel's entry. One that changes goes on from the
  // phase that it has at `frame`. A member without an offset is silent.
  void tune(const std::vector<std::optional<double>>& offsets, std::int64_t frame);
  void run(const Step& step);
  void reset();
  void forgetNonFinite() { marks_.reset(); }

 private:
  using Reception = kernels::tuner::Reception;
  using Receiver = kernels::tuner::Receiver;

  void tuneMember(std::size_t index, std::optional<double> offset, std::int64_t frame,
                  std::span<double> weights);
  void transform(const kernels::convolution::Source& source, const kernels::tuner::Marks& marks,
                 int segments);
  void receive(const Reception& reception);

  Queue& queue_;
  Band band_;
  int size_;
  int reach_;
  int hop_;
  int outputsPerSegment_;
  std::vector<Member> members_;
  std::vector<std::optional<double>> offsets_;
  std::vector<Receiver> receivers_;
  std::vector<double> equalizer_;
  // The forward transform is the convolution's unless a card lacks the shape.
  std::optional<kernels::convolution::Shape> shape_;
  std::unique_ptr<RowFft> fft_;
  fir::NonFiniteMarks marks_;
  DeviceMemory twiddles_;
  DeviceMemory receiverTable_;
  DeviceMemory responses_;
  DeviceMemory scratch_;
  DeviceMemory spectra_;
  DeviceMemory stencils_;
};

}  // namespace cudadsp::tuner
