#pragma once

#include <cstdint>

#include "gpucore/operators/demod/detectors.h"
#include "gpucore/runtime/frame_fifo.h"
#include "kernels/demod/levels.h"

namespace cudadsp::demod {

// Squelch and automatic gain. It holds the audio back by up to three blocks, so that it can fade
// out before a carrier ends and turn down before a peak comes.
class Leveller {
 public:
  Leveller(const DetectorSetup& setup, ActivityListener listener);

  [[nodiscard]] std::int64_t blockFrames() const { return blockFrames_; }
  [[nodiscard]] std::int64_t latency() const { return 3 * blockFrames_ - 1; }
  [[nodiscard]] std::int64_t memoryFrames() const;
  // How much of the run can have come out when that much audio has come in.
  [[nodiscard]] std::int64_t readyFrames(std::int64_t audioFrames) const;

  [[nodiscard]] bool squelches() const { return settings_.squelches(); }
  void setSquelch(double level) { settings_.squelch = level; }

  // The IQ comes first, and then the audio that was made of it, which may lag behind.
  void measure(const Input& iq);
  Output roomForAudio(std::int64_t frames);
  // After audio has been written. At the run's end, silence follows it.
  void decide(bool runEnds);
  void write(const Output& output);

  void reset();
  void resetChannel(int channel);

 private:
  using BlockLevels = kernels::demod::BlockLevels;
  using BlockSpan = kernels::demod::BlockSpan;

  [[nodiscard]] BlockSpan spanOf(std::int64_t first, std::int64_t frames) const;
  BlockLevels* levelsFrom(std::int64_t frame, std::int64_t blocks);
  void findPeaks();
  void decideGains(std::int64_t blocks, double holdSeconds);
  void tellOfChanges();

  Queue& queue_;
  DemodSettings settings_;
  ActivityListener listener_;
  int channels_;
  Precision precision_;
  std::int64_t blockFrames_;
  double blockSeconds_;
  FrameFifo audio_;   // that has not come out
  FrameFifo levels_;  // of the blocks that have not been decided on
  FrameFifo gains_;   // from the start of the block that comes out next
  DeviceMemory states_;
  DeviceMemory changes_;
  DeviceMemory changeCount_;
  std::int64_t iqFrames_ = 0;
  std::int64_t measuredFrames_ = 0;  // of the audio
  std::int64_t writtenFrames_ = 0;
  std::int64_t decidedBlocks_ = 0;
};

}  // namespace cudadsp::demod
