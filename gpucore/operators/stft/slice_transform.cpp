#include "gpucore/operators/stft/slice_transform.h"

#include <algorithm>
#include <optional>

#include "gpucore/operators/fft/row_fft.h"
#include "gpucore/operators/samples/samples.h"
#include "gpucore/operators/stft/step_passes.h"
#include "gpucore/runtime/for_each.h"
#include "kernels/framing/gather.h"
#include "kernels/stft/launches.h"

namespace cudadsp {
namespace {

using kernels::stft::BandRange;
using kernels::stft::kBandOverread;

// The CPU transforms a vector of short rows at a time, and gathers a vector of channels.
std::int64_t inWholeVectors(const Queue& queue, std::int64_t rows) {
  constexpr std::int64_t kMostLanes = 16;
  if (queue.device().backend() != Backend::Cpu || rows < kMostLanes / 2) return rows;
  return std::max(rows / kMostLanes * kMostLanes, kMostLanes);
}

// Gathers, transforms and reads out a few rows at a time.
class TransformInPasses final : public SliceTransform {
 public:
  TransformInPasses(Queue& queue, const SliceTransformSpec& spec)
      : queue_(queue),
        fftSpec_{spec.iq ? FftKind::Forward : FftKind::RealForward, spec.precision, spec.size()},
        scratch_(queue, fftSpec_),
        complexBytes_(std::int64_t{2} * realBytes(spec.precision)),
        sliceRowBytes_(spec.size() * complexBytes_ / (spec.iq ? 1 : 2)),
        outputRowBytes_(spec.rowBytes()),
        rowsAtOnce_(inWholeVectors(
            queue, scratchItems(queue, std::max(spec.bins(), spec.binsOrBands()) * complexBytes_))),
        window_(uploadAs(queue, spec.window, spec.precision)),
        bands_(queue),
        weights_(queue),
        pass_{.precision = spec.precision,
              .bins = spec.bins(),
              .columns = spec.binsOrBands(),
              .firstBin = spec.shift ? (spec.bins() + 1) / 2 : 0,
              .nyquistBin = spec.nyquistBin(),
              .edgeGain = spec.edgeGain,
              .readout = spec.readout,
              .steps = spec.steps},
        stepPasses_(queue, spec),
        hasFrameSteps_(spec.steps.any() || spec.zerosAfter > 0),
        cepstral_(!spec.cepstrum.empty()) {
    if (!spec.bands.empty()) assignBands(spec.bands);
  }

  void run(const FramerStep& step, void* output) override {
    const std::int64_t batches = (step.slices.rows() + rowsAtOnce_ - 1) / rowsAtOnce_;
    // Each worker needs scratch of its own, which very long rows make too dear.
    const bool shares = queue_.device().backend() == Backend::Cpu && sliceRowBytes_ <= 4 << 20;
    parallelFor(batches, shares ? kBatchesForAWorker : batches + 1, [&](auto first, auto end) {
      std::optional<Scratch> own;
      Scratch& scratch = end - first == batches ? scratch_ : own.emplace(queue_, fftSpec_);
      for (; first < end; ++first) runBatch(step, first * rowsAtOnce_, scratch, output);
    });
    carrySamples(queue_, step.carry);
  }

 private:
  static constexpr std::int64_t kBatchesForAWorker = 4;

  struct Scratch {
    Scratch(Queue& queue, const RowFftSpec& spec)
        : fft(makeRowFft(queue, spec)),
          windowed(queue),
          spectra(queue),
          levels(queue),
          steps(queue) {}

    std::unique_ptr<RowFft> fft;
    DeviceMemory windowed;
    DeviceMemory spectra;
    DeviceMemory levels;  // on their way to a cepstrum
    StepPasses::Scratch steps;
  };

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
    weights.resize(weights.size() + kBandOverread);
    bands_.assign(ranges);
    weights_ = uploadAs(queue_, weights, pass_.precision);
    pass_.bands = bands_.as<BandRange>();
    pass_.weights = weights_.data();
  }

  void runBatch(const FramerStep& step, std::int64_t firstRow, Scratch& scratch, void* all) const {
    const std::int64_t rows = std::min(rowsAtOnce_, step.slices.rows() - firstRow);
    std::byte* output = static_cast<std::byte*>(all) + firstRow * outputRowBytes_;
    scratch.windowed.reserve(rows * sliceRowBytes_);
    const Gather gather{step.slices, firstRow, rows, window_.data(), scratch.windowed.data()};
    hasFrameSteps_ ? stepPasses_.window(gather, scratch.steps) : runPass(queue_, gather);
    const bool plain =
        pass_.readout.form == BinForm::Complex && pass_.firstBin == 0 && pass_.edgeGain == 1;
    if (plain && reinterpret_cast<std::uintptr_t>(output) % complexBytes_ == 0) {
      scratch.fft->run(scratch.windowed.data(), output, rows);
      return;
    }
    scratch.spectra.reserve((rows * pass_.bins + kBandOverread) * complexBytes_);
    scratch.fft->run(scratch.windowed.data(), scratch.spectra.data(), rows);
    if (!cepstral_) return readOut(scratch.spectra.data(), rows, output);
    scratch.levels.reserve(rows * pass_.columns * realBytes(pass_.precision));
    readOut(scratch.spectra.data(), rows, scratch.levels.data());
    stepPasses_.takeCepstra(scratch.levels.data(), rows, scratch.steps, output);
  }

  void readOut(const void* spectra, std::int64_t rows, void* output) const {
    kernels::stft::BinPass pass = pass_;
    pass.spectra = spectra;
    pass.output = output;
    pass.rows = rows;
    if (queue_.device().backend() == Backend::Cpu) return readBinsOnCpu(pass);
    visitReal(pass.precision, [&]<class Real>(Real) {
      forEach(queue_, rows * pass.columns, kernels::stft::ReadBins<Real>{pass});
    });
  }

  Queue& queue_;
  RowFftSpec fftSpec_;
  Scratch scratch_;
  std::int64_t complexBytes_;
  std::int64_t sliceRowBytes_;
  std::int64_t outputRowBytes_;
  std::int64_t rowsAtOnce_;
  DeviceMemory window_;
  DeviceMemory bands_;
  DeviceMemory weights_;
  kernels::stft::BinPass pass_;
  StepPasses stepPasses_;
  bool hasFrameSteps_;
  bool cepstral_;
};

}  // namespace

std::unique_ptr<SliceTransform> makeFusedTransform(
    [[maybe_unused]] Queue& queue, [[maybe_unused]] const SliceTransformSpec& spec) {
#if CUDADSP_WITH_CUDA
  if (queue.device().backend() == Backend::Cuda) return cuda::makeFusedTransform(queue, spec);
#endif
  return nullptr;
}

std::unique_ptr<SliceTransform> makeSliceTransform(Queue& queue, const SliceTransformSpec& spec) {
  if (auto fused = makeFusedTransform(queue, spec)) return fused;
  return std::make_unique<TransformInPasses>(queue, spec);
}

std::int64_t scratchItems(const Queue& queue, std::int64_t itemBytes) {
  // A processor wants it in its cache; a card wants few launches.
  const std::int64_t bytes = queue.device().backend() == Backend::Cpu ? 128 << 10 : 64 << 20;
  return std::max<std::int64_t>(bytes / itemBytes, 1);
}

}  // namespace cudadsp
