#include "gpucore/operators/stft/frame_transform.h"

#include <algorithm>

#include "gpucore/operators/fft/row_fft.h"
#include "gpucore/runtime/dispatch.h"

namespace cudadsp {
namespace {

void assignAs(SampleType type, const std::vector<double>& values, DeviceMemory& memory) {
  if (type == SampleType::F64) {
    memory.assign(values);
  } else {
    memory.assign(std::vector<float>(values.begin(), values.end()));
  }
}

// Gathers, transforms and reads out a few rows at a time.
class TransformInPasses final : public FrameTransform {
 public:
  TransformInPasses(Queue& queue, const FrameTransformSpec& spec)
      : queue_(queue),
        fft_(makeRowFft(
            queue, {spec.iq ? FftKind::Forward : FftKind::RealForward, spec.type, spec.size()})),
        complexBytes_(std::int64_t{2} * sampleBytes(spec.type)),
        frameRowBytes_(spec.size() * complexBytes_ / (spec.iq ? 1 : 2)),
        outputRowBytes_(spec.rowBytes()),
        rowsAtOnce_(scratchItems(queue, std::max(spec.bins(), spec.columns()) * complexBytes_)),
        window_(queue),
        bands_(queue),
        weights_(queue),
        windowed_(queue),
        spectra_(queue),
        pass_{.type = spec.type,
              .bins = spec.bins(),
              .columns = spec.columns(),
              .firstBin = spec.shift ? (spec.bins() + 1) / 2 : 0,
              .nyquistBin = spec.nyquistBin(),
              .edgeGain = spec.edgeGain,
              .readout = spec.readout} {
    assignAs(spec.type, spec.window, window_);
    if (!spec.bands.empty()) assignBands(spec.bands);
  }

  void run(const FramerStep& step, void* output) override {
    const std::int64_t rows = step.frames.rows();
    for (std::int64_t first = 0; first < rows; first += rowsAtOnce_) {
      const std::int64_t count = std::min(rowsAtOnce_, rows - first);
      windowed_.reserve(count * frameRowBytes_);
      gatherRows(queue_, {step.frames, first, count, window_.data(), windowed_.data()});
      transformGathered(count, static_cast<std::byte*>(output) + first * outputRowBytes_);
    }
    carrySamples(queue_, step.carry);
  }

 private:
  void assignBands(const std::vector<MelBand>& bands) {
    std::vector<BandRange> ranges;
    std::vector<double> weights;
    for (const MelBand& band : bands) {
      const int first = static_cast<int>(weights.size());
      weights.insert(weights.end(), band.weights.begin(), band.weights.end());
      // So that NaN reaches an empty band too, as it does in a product with the whole bank.
      if (band.weights.empty()) weights.push_back(0);
      ranges.push_back({band.firstBin, static_cast<int>(weights.size()) - first, first});
    }
    bands_.assign(ranges);
    assignAs(pass_.type, weights, weights_);
    pass_.bands = bands_.as<BandRange>();
    pass_.weights = weights_.data();
  }

  void transformGathered(std::int64_t rows, std::byte* output) {
    const bool plain =
        pass_.readout.form == BinForm::Complex && pass_.firstBin == 0 && pass_.edgeGain == 1;
    if (plain && reinterpret_cast<std::uintptr_t>(output) % complexBytes_ == 0) {
      fft_->run(windowed_.data(), output, rows);
      return;
    }
    spectra_.reserve(rows * pass_.bins * complexBytes_);
    fft_->run(windowed_.data(), spectra_.data(), rows);
    pass_.spectra = spectra_.data();
    pass_.output = output;
    pass_.rows = rows;
    runPass(queue_, pass_);
  }

  Queue& queue_;
  std::unique_ptr<RowFft> fft_;
  std::int64_t complexBytes_;
  std::int64_t frameRowBytes_;
  std::int64_t outputRowBytes_;
  std::int64_t rowsAtOnce_;
  DeviceMemory window_;
  DeviceMemory bands_;
  DeviceMemory weights_;
  DeviceMemory windowed_;
  DeviceMemory spectra_;
  BinPass pass_;
};

}  // namespace

std::unique_ptr<FrameTransform> makeFrameTransform(Queue& queue, const FrameTransformSpec& spec) {
  if (auto fused = CUDADSP_DISPATCH(makeFusedTransform, queue, spec)) return fused;
  return std::make_unique<TransformInPasses>(queue, spec);
}

std::int64_t scratchItems(const Queue& queue, std::int64_t itemBytes) {
  // A processor wants it in its cache; a card wants few launches.
  const std::int64_t bytes = queue.device().backend() == Backend::Cpu ? 128 << 10 : 64 << 20;
  return std::max<std::int64_t>(bytes / itemBytes, 1);
}

void runPass(Queue& queue, const BinPass& pass) { CUDADSP_DISPATCH(runPass, queue, pass); }
void runPass(Queue& queue, const AveragePass& pass) { CUDADSP_DISPATCH(runPass, queue, pass); }
void runPass(Queue& queue, const LevelPass& pass) { CUDADSP_DISPATCH(runPass, queue, pass); }

}  // namespace cudadsp
