#pragma once

#include <cstdint>
#include <deque>

#include "gpucore/operators/fir/convolution_plan.h"
#include "gpucore/operators/fir/engine.h"
#include "gpucore/operators/fir/non_finite_marks.h"

namespace cudadsp::fir {

// FFT convolution without latency, for a filter with at least `up` and `down` taps. It works at
// `up` times the input rate, and keeps every `down`th result. All that it needs of the past is the
// signal, so each step may take the plan that suits its size.
class Convolver final : public Engine {
 public:
  Convolver(Queue& queue, const Filter& filter);

  [[nodiscard]] std::int64_t historyFrames() const override {
    return tapsInPhase(tapCount_, up_, 0);
  }
  [[nodiscard]] bool readsInputOf(SampleType /*type*/) const override { return up_ == 1; }
  // The CPU rounds to 16 bits faster in a pass of its own, which uses vectors.
  [[nodiscard]] bool writesOutputOf(SampleType type) const override {
    return type != SampleType::S16 || queue_.device().backend() != Backend::Cpu;
  }
  [[nodiscard]] bool takesAnyLayout() const override { return true; }

  void run(const Step& step) override;
  void reset() override;
  void resetChannel(int channel) override;

 private:
  using Pass = kernels::convolution::Pass;

  struct Tables {
    ConvolutionPlan plan;
    DeviceMemory responses;  // [partition][set][bin]
    DeviceMemory twiddles;
  };

  // What the earlier blocks add to one block's spectrum.
  struct BlockSum {
    DeviceMemory bins;
    std::int64_t block = -1;
    int youngest = 0;  // of the ages that it holds
  };

  [[nodiscard]] const ConvolutionPlan& plan() const { return tables_.front().plan; }
  [[nodiscard]] std::size_t spectrumBytes(const ConvolutionPlan& plan, std::int64_t count) const;
  void adopt(const ConvolutionPlan& wanted);
  Tables makeTables(const ConvolutionPlan& plan);
  void forgetBlocks();
  void runBlocks(Pass pass, std::int64_t origin);
  void addPast(BlockSum& sum, std::int64_t block, int youngest);

  Queue& queue_;
  ValueType type_;
  int channels_;
  int tapCount_;
  int tapSets_;
  int up_;
  int down_;
  DeviceMemory taps_;  // [set][tap], as values
  ConvolutionPlanner planner_;
  NonFiniteMarks marks_;
  std::deque<Tables> tables_;  // the latest first
  DeviceMemory scratch_;

  // Only for a plan with partitions.
  DeviceMemory spectra_;        // a ring: [block][channel][bin]
  std::int64_t nextBlock_ = 0;  // the first whose final spectrum the ring lacks
  BlockSum present_;
  BlockSum coming_;
};

}  // namespace cudadsp::fir
