// What the card's fused transforms share: their tables, and how input reaches their kernels.
#pragma once

#include "gpucore/operators/stft/slice_transform.h"
#include "kernels/stft/fused.h"

namespace cudadsp::cuda {

class FusedTransform : public SliceTransform {
 public:
  void run(const FramerStep& step, void* output) final { runInBundles(step, 1, false, output); }
  [[nodiscard]] int bundleFramesFor(const Slices& slices, std::int64_t groupFrames) const final;
  void runInBundles(const FramerStep& step, int bundleFrames, bool maximum, void* output) final;

 protected:
  using FusedStft = kernels::stft::FusedStft;

  struct Bundling {
    std::int64_t inWave;  // the bundles that the card works on at once, or 0 if it sums none
    int framesAtOnce;     // of each
  };

  // With `wantsPlanes`, large pieces of input are first sorted by channel. A launch writes up to
  // `mostRows`.
  FusedTransform(Queue& queue, const SliceTransformSpec& spec, int melLists, bool wantsPlanes,
                 std::int64_t mostRows, Bundling bundling = {});

  [[nodiscard]] Queue& queue() const { return queue_; }
  // With the settings and the tables of bands, but no input.
  [[nodiscard]] const FusedStft& blankJob() const { return stft_; }
  static kernels::stft::FreshRows inPlace(const Slices& slices);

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
  Bundling bundling_;
  std::int64_t rowBytes_;
  DeviceMemory melSteps_;
  DeviceMemory melWeights_;
  DeviceMemory cepstrum_;
  DeviceMemory planes_;
  DeviceMemory aligned_;
  FusedStft stft_;
};

bool sumsInFixedSize(Queue& queue, const SliceTransformSpec& spec);

// Each is null where its kernel does not take the job.
std::unique_ptr<SliceTransform> makeFixedSizeTransform(Queue& queue,
                                                       const SliceTransformSpec& spec);
std::unique_ptr<SliceTransform> makeAnySizeTransform(Queue& queue, const SliceTransformSpec& spec);
std::unique_ptr<SliceTransform> makeLongTransform(Queue& queue, const SliceTransformSpec& spec);

}  // namespace cudadsp::cuda
