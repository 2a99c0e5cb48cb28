#pragma once

#include <cstdint>
#include <memory>

#include "gpucore/operators/fft/row_fft.h"
#include "gpucore/operators/fir/engine.h"
#include "kernels/fir/convolution.h"

namespace cudadsp::fir {

// FFT convolution without latency: a block that is not yet full is transformed as it stands, and
// again when it has grown. The taps are cut into partitions, so that blocks can be short.
class Convolver final : public Engine {
 public:
  static bool suits(const Filter& filter);

  Convolver(Queue& queue, const Filter& filter);

  [[nodiscard]] std::int64_t historyFrames() const override { return 2 * state_.span(); }
  void run(const Step& step) override;
  void reset() override;
  void resetChannel(int channel) override;

 private:
  void transformTaps(const Filter& filter);
  void runBatch(bool makesOutput);

  Queue& queue_;
  Convolution state_;
  int batchBlocks_;
  std::unique_ptr<RowFft> forward_;
  std::unique_ptr<RowFft> backward_;
  DeviceMemory responses_;
  DeviceMemory spectra_;
  DeviceMemory marks_;
  DeviceMemory latest_;
  DeviceMemory segments_;
  DeviceMemory products_;
  DeviceMemory pastSums_;
  std::int64_t nextBlock_ = 0;  // the first that a later step may need to transform
  std::int64_t pastSumsBlock_ = -1;
};

}  // namespace cudadsp::fir
