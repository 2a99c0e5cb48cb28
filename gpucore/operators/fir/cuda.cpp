#include "gpucore/operators/fft/row_fft.h"
#include "gpucore/operators/fir/engine.h"
#include "gpucore/runtime/cuda/launch.h"
#include "kernels/fir/launches.h"

namespace cudadsp::cuda {
namespace {

using namespace fir;

// A block of the decimator reads one channel, which among many would waste most of each transfer.
constexpr int kMostDecimatorChannels = 8;

class DirectEngine final : public SumEngine {
 public:
  DirectEngine(Queue& queue, const Filter& filter)
      : SumEngine(queue, filter, filter.taps),
        queue_(queue),
        tiled_(filter.up == 1 && filter.tapSets == 1 && !filter.complexTaps &&
               filter.channels <= kMostDecimatorChannels && filter.tapCount() >= filter.down &&
               filter.tapCount() <= kLongestFloatSum * filter.down) {}

  [[nodiscard]] bool readsInputOf(SampleType type) const override {
    return tiled_ && isReadInBatches(type, shape().type.precision);
  }

 private:
  void compute(const DirectSum& sum) override {
    launch(queue_, "filter", tiled_ ? launchDecimator : launchDirectSum, sum);
  }

  Queue& queue_;
  bool tiled_;
};

class BankEngine final : public SumEngine {
 public:
  BankEngine(Queue& queue, const Filter& filter)
      : SumEngine(queue, filter, foldTaps(filter)), queue_(queue), twiddles_(queue) {
    const std::vector<float> twiddles = bankTwiddles(streamOf(queue), filter.down);
    if (filter.type.precision == Precision::Single && !twiddles.empty()) {
      twiddles_.assign(twiddles);
    } else {
      fft_ = cuda::makeRowFft(queue, {FftKind::Forward, filter.type.precision, filter.down});
    }
  }

  // With fewer taps than channels some samples are never read, so they would not be counted.
  [[nodiscard]] bool readsInputOf(SampleType type) const override {
    return shape().tapCount >= shape().down && isReadInBatches(type, shape().type.precision);
  }

 private:
  void compute(const Fold& fold) override {
    if (fft_) {
      launch(queue_, "filter the channels", launchFold, fold);
      fft_->run(fold.output, fold.output, fold.outputs);
    } else {
      launch(queue_, "split the channels", launchBank, fold, twiddles_.as<float>());
    }
  }

  Queue& queue_;
  DeviceMemory twiddles_;
  std::unique_ptr<RowFft> fft_;  // unless one kernel does it all
};

}  // namespace

void takeIn(Queue& queue, const Intake& intake) {
  launch(queue, "convert and tune samples", launchIntake, intake);
}

std::unique_ptr<Engine> makeDirectEngine(Queue& queue, const Filter& filter) {
  return std::make_unique<DirectEngine>(queue, filter);
}

std::unique_ptr<Engine> makeBankEngine(Queue& queue, const Filter& filter) {
  return std::make_unique<BankEngine>(queue, filter);
}

}  // namespace cudadsp::cuda
