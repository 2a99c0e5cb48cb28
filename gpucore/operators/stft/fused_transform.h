// What the card's fused transforms share: their tables, and how input reaches their kernels.
#pragma once

#include "gpucore/operators/stft/slice_transform.h"
#include "kernels/stft/fused.h"

namespace cudadsp::cuda {

class FusedTransform : public SliceTransform {
 public:
  void run(const FramerStep& step, void* output) final { runParts(step, 1, output); }

 protected:
  using FusedStft = kernels::stft::FusedStft;

  // With `wantsPlanes`, large pieces of input are first sorted by channel. A launch writes up to
  // `mostRows`.
  FusedTransform(Queue& queue, const SliceTransformSpec& spec, int melLists, bool wantsPlanes,
                 std::int64_t mostRows);

  [[nodiscard]] Queue& queue() const { return queue_; }
  // With the settings and the tables of bands, but no input.
  [[nodiscard]] const FusedStft& blankJob() const { return stft_; }
  static kernels::stft::FreshRows inPlace(const Slices& slices);
  // Cuts the step into launches of whole bundles.
  void runParts(const FramerStep& step, int bundleFrames, void* output);

 private:
  // The job lacks only its window and twiddles.
  virtual void launch(FusedStft stft) = 0;
  // Whether the kernel needs complex output to be aligned as complex numbers.
  [[nodiscard]] virtual bool storesPairs() const { return false; }

  void launchAtAnyAlignment(FusedStft stft);
  FusedStft prepare(const FramerStep& step, void* output);
  [[nodiscard]] bool makesPlanes(const Slices& slices) const;
  kernels::stft::FreshRows planesOf(const Slices& slices);

  Queue& queue_;
  int size_;
  bool wantsPlanes_;
  std::int64_t mostRows_;
  std::int64_t rowBytes_;
  DeviceMemory melSteps_;
  DeviceMemory melWeights_;
  DeviceMemory cepstrum_;
  DeviceMemory planes_;
  DeviceMemory aligned_;
  FusedStft stft_;
};

// Each is null where its kernel does not take the job.
std::unique_ptr<SliceTransform> makeFixedSizeTransform(Queue& queue,
                                                       const SliceTransformSpec& spec);
std::unique_ptr<SliceTransform> makeAnySizeTransform(Queue& queue, const SliceTransformSpec& spec);
std::unique_ptr<SliceTransform> makeLongTransform(Queue& queue, const SliceTransformSpec& spec);

}  // namespace cudadsp::cuda
