#pragma once

#include <cstdint>

#include "gpucore/operators/demod/block_sums.h"
#include "gpucore/operators/demod/detectors.h"
#include "gpucore/runtime/frame_fifo.h"
#include "kernels/demod/demodulation.h"

namespace cudadsp::demod {

// Squelch and automatic gain. It holds the audio back by a few blocks, so that it can fade out
// before a carrier ends and turn down before a peak comes.
class Leveller {
 public:
  Leveller(const DetectorSetup& setup, ActivityListener listener);

  [[nodiscard]] std::int64_t blockFrames() const { return blockFrames_; }
  [[nodiscard]] std::int64_t latency() const { return (3 + reach_) * blockFrames() - 1; }
  [[nodiscard]] std::int64_t memoryFrames() const;
  // How much of the run can have come out when that much audio has come in.
  [[nodiscard]] std::int64_t readyFrames(std::int64_t audioFrames) const;

  [[nodiscard]] bool squelches() const { return settings_.squelches(); }
  void setSquelch(double level) { settings_.squelch = level; }

  // The detector writes its audio here, which may lag behind the IQ.
  Output roomForAudio(std::int64_t frames);
  // It also hands over all its IQ: as it is, or as a job that is then run in the same pass.
  void measure(const Input& iq);
  template <class Real>
  void runAndMeasure(const kernels::demod::Demodulation<Real>& job, bool makesFinalAudio);
  // After audio has been written. At the run's end, silence follows it.
  void decide(bool runEnds);
  void write(const Output& output);

  void reset();
  void resetChannel(int channel);

 private:
  void findPeaks();
  void gatherLevels(std::int64_t endBlock);
  void addSilence(std::int64_t blocks);
  void decideGains(std::int64_t blocks);
  void tellOfChanges();

  Queue& queue_;
  DemodSettings settings_;
  ActivityListener listener_;
  int channels_;
  Precision precision_;
  int blockFrames_;
  double blockSeconds_;
  int reach_;         // the blocks that the squelch sees to either side of one
  FrameFifo audio_;   // that has not come out
  BlockSums sums_;    // of the blocks that are not in `levels_` yet
  FrameFifo levels_;  // from `reach_` blocks before the first that has not been decided on
  FrameFifo gains_;   // from the start of the block that comes out next
  DeviceMemory gates_;
  DeviceMemory envelopes_;
  DeviceMemory chunks_;
  DeviceMemory changes_;
  DeviceMemory changeCount_;
  std::int64_t iqFrames_ = 0;
  std::int64_t measuredFrames_ = 0;  // of the audio
  std::int64_t writtenFrames_ = 0;
  std::int64_t gatheredBlocks_ = 0;
  std::int64_t decidedBlocks_ = 0;
};

}  // namespace cudadsp::demod
