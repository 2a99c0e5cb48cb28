#include "gpucore/operators/fft/row_fft.h"
#include "gpucore/operators/fir/engine.h"
#include "gpucore/runtime/cuda/launch.h"
#include "kernels/fir/launches.h"

namespace cudadsp::cuda {
namespace {

// A block of the decimator reads one channel, which among many would waste most of each transfer.
constexpr int kMostDecimatorChannels = 8;

class DirectEngine final : public fir::Engine {
 public:
  DirectEngine(Queue& queue, const fir::Filter& filter)
      : queue_(queue),
        taps_(fir::uploadAs(queue, filter.taps, filter.type.real)),
        sum_{{}, filter.type, taps_.data(), filter.tapCount(), filter.up, filter.down},
        tiled_(filter.up == 1 && filter.channels <= kMostDecimatorChannels &&
               filter.tapCount() >= filter.down &&
               filter.tapCount() <= fir::kLongestFloatSum * filter.down) {}

  [[nodiscard]] std::int64_t historyFrames() const override {
    return fir::tapsInPhase(sum_.tapCount, sum_.up, 0);
  }

  [[nodiscard]] bool readsInputOf(SampleType type) const override {
    return tiled_ && kernels::isReadInBatches(type, sum_.type.real);
  }

  void run(const fir::Step& step) override {
    if (step.outputs == 0) return;
    sum_.signal = step.signal;
    sum_.position = step.position;
    sum_.outputs = step.outputs;
    sum_.output = step.output;
    launch(queue_, "filter", tiled_ ? kernels::launchDecimator : kernels::launchDirectSum, sum_);
  }

 private:
  Queue& queue_;
  DeviceMemory taps_;
  fir::DirectSum sum_;
  bool tiled_;
};

class BankEngine final : public fir::Engine {
 public:
  BankEngine(Queue& queue, const fir::Filter& filter)
      : queue_(queue),
        taps_(fir::uploadAs(queue, fir::foldTaps(filter), filter.type.real)),
        twiddles_(queue),
        fold_{{}, filter.type.real, taps_.data(), filter.tapCount(), filter.down} {
    const std::vector<float> twiddles = kernels::bankTwiddles(streamOf(queue), fold_.channels);
    if (fold_.real == SampleType::F32 && !twiddles.empty()) {
      twiddles_.assign(twiddles);
    } else {
      fft_ = cuda::makeRowFft(queue, {FftKind::Forward, precisionFor(fold_.real), fold_.channels});
    }
  }

  [[nodiscard]] std::int64_t historyFrames() const override { return fold_.tapCount; }

  // With fewer taps than channels some samples are never read, so they would not be counted.
  [[nodiscard]] bool readsInputOf(SampleType type) const override {
    return fold_.tapCount >= fold_.channels && kernels::isReadInBatches(type, fold_.real);
  }

  void run(const fir::Step& step) override {
    if (step.outputs == 0) return;
    fold_.signal = step.signal;
    fold_.position = step.position;
    fold_.rows = step.outputs;
    fold_.output = step.output;
    if (fft_) {
      launch(queue_, "filter the channels", kernels::launchFold, fold_);
      fft_->run(step.output, step.output, step.outputs);
    } else {
      launch(queue_, "split the channels", kernels::launchBank, fold_, twiddles_.as<float>());
    }
  }

 private:
  Queue& queue_;
  DeviceMemory taps_;
  DeviceMemory twiddles_;
  fir::Fold fold_;
  std::unique_ptr<RowFft> fft_;  // unless one kernel does it all
};

}  // namespace

void takeIn(Queue& queue, const fir::Intake& intake) {
  launch(queue, "convert and tune samples", kernels::launchIntake, intake);
}

void convolve(Queue& queue, const fir::Convolution& convolution, fir::ConvolutionPass pass) {
  launch(queue, "convolve", kernels::launchConvolutionPass, convolution, pass);
}

std::unique_ptr<fir::Engine> makeDirectEngine(Queue& queue, const fir::Filter& filter) {
  return std::make_unique<DirectEngine>(queue, filter);
}

std::unique_ptr<fir::Engine> makeBankEngine(Queue& queue, const fir::Filter& filter) {
  return std::make_unique<BankEngine>(queue, filter);
}

}  // namespace cudadsp::cuda
