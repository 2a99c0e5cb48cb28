#include "gpucore/operators/istft/synthesis.h"

#include <algorithm>
#include <array>

#include "gpucore/operators/fft/array_fft.h"
#include "gpucore/runtime/for_each.h"

namespace cudadsp {
namespace {

// Enough to fill a card, and few enough to stay in a processor's cache.
constexpr std::int64_t kCudaPieceBytes = 64 << 20;
constexpr std::int64_t kCpuPieceBytes = 512 << 10;
// Each worker needs memory of its own, which very large frames make too dear.
constexpr std::int64_t kMostSharedFrameBytes = 16 << 20;
// A worker's stretch is so many times the slices that it repeats.
constexpr std::int64_t kSlicesPerRepeat = 16;
// So that workers seldom write to the same cache line of interleaved output.
constexpr int kChannelsInALine = 16;

// Transforms slices and adds them up, in memory of its own.
class PieceRunner {
 public:
  PieceRunner(Queue& queue, const ArrayFftSpec& spec, int bins, const double* window)
      : queue_(queue),
        bins_(bins),
        fft_(queue, spec, {0, 0, bins}),
        window_(window),
        rows_(queue) {}

  void run(const SampleView& spectra, const Overlap& overlap) {
    const std::int64_t numberBytes = sampleBytes(spectra.type);
    Shape shape{overlap.slices, overlap.channels, bins_};
    Shape strides{spectra.frameStride, spectra.channelStride, 2};
    if (strides[0] == shape[1] * strides[1]) shape = {1, shape[0] * shape[1], bins_};
    std::int64_t below = 0;
    std::int64_t above = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      (strides[axis] < 0 ? below : above) += std::abs(strides[axis]) * (shape[axis] - 1);
    }
    // With the parts given apart, the strides count numbers, as those of a view do.
    const std::byte* lowest = spectra.data - below * numberBytes;
    rows_.reserve(overlap.slices * overlap.lanes() * overlap.size * numberBytes);
    fft_.run({lowest, static_cast<std::size_t>((below + above + 1) * numberBytes), shape, strides,
              below, lowest + numberBytes},
             {rows_.data(), rows_.capacity(), {shape[0], shape[1], overlap.size}});
    overlapAdd(queue_, {overlap, rows_.data(), window_});
  }

 private:
  Queue& queue_;
  int bins_;
  ArrayFft fft_;
  const double* window_;
  DeviceMemory rows_;
};

// The part of a call that the slices from `first` to `end` make, but for what it carries.
Overlap partOf(const Overlap& call, std::int64_t first, std::int64_t end) {
  const std::int64_t start = first * call.hop;
  const auto framesBefore = [&call](std::int64_t slice) {
    const std::int64_t finished = slice * call.hop - call.lag - call.outputStart;
    return slice == 0 ? 0 : std::clamp<std::int64_t>(finished, 0, call.outputFrames);
  };
  Overlap part = call;
  part.slices = end - first;
  part.output = call.output.from(framesBefore(first));
  part.outputStart += framesBefore(first) - start;
  part.outputFrames = framesBefore(end) - framesBefore(first);
  part.edgeStart -= start;
  part.edgeEnd -= start;
  return part;
}

class UnfusedSynthesis final : public Synthesis {
 public:
  UnfusedSynthesis(Queue& queue, const SynthesisSpec& spec)
      : queue_(queue),
        onCuda_(queue.device().backend() == Backend::Cuda),
        bins_(spec.input.spectrum.bins),
        rowBytes_(std::int64_t{2} * bins_ * sampleBytes(spec.input.type)),
        fftSpec_{.kind = spec.input.spectrum.iqSignal ? FftKind::Backward : FftKind::RealBackward,
                 .type = spec.input.type,
                 .lengths = {spec.input.spectrum.fftSize},
                 .norm = spec.input.spectrum.norm,
                 .onesided = spec.onesided,
                 .shift = spec.input.spectrum.shift,
                 .countsNonFinite = true},
        window_(queue, spec.window),
        own_(makeWorker(fftSpec_)) {}

  [[nodiscard]] bool takesAnyLayout() const override { return !onCuda_; }

  void run(const void* spectra, const Overlap& call) override {
    const std::int64_t row = std::int64_t{2} * bins_;
    runOnView({static_cast<std::byte*>(const_cast<void*>(spectra)), row * call.channels, row,
               fftSpec_.type, true},
              call);
  }

  // The CPU takes a few channels at a time, through a stretch of slices. Each sum is added up in
  // the slices' order wherever the cuts lie, so its bits do not depend on who runs them.
  void runOnView(const SampleView& spectra, const Overlap& call) override {
    if (onCuda_) {
      return runPieces(own_, spectra, call, 0, call.slices, call.carried, call.nextCarried);
    }
    const std::int64_t rows = kCpuPieceBytes / rowBytes_;
    const auto width = static_cast<int>(std::min<std::int64_t>(
        std::max<std::int64_t>(rows / call.slices,
                               call.output.isTimeMajor() ? kChannelsInALine : 1),
        call.channels));
    const std::int64_t groups = (call.channels + width - 1) / width;
    const std::int64_t stretch =
        std::max(rows / width, kSlicesPerRepeat * repeatedSlices(call) + 1);
    const std::int64_t stretches = (call.slices + stretch - 1) / stretch;
    const auto runItems = [&](Worker& worker, std::int64_t item, std::int64_t end) {
      while (item < end) {
        const std::int64_t index = item % stretches;
        const std::int64_t count = std::min(end - item, stretches - index);
        const int channel = static_cast<int>(item / stretches) * width;
        runGroup(worker, spectra, call, channel, std::min(width, call.channels - channel),
                 index * stretch, std::min((index + count) * stretch, call.slices));
        item += count;
      }
    };
    const std::int64_t items = groups * stretches;
    const bool shares = width * rowBytes_ <= kMostSharedFrameBytes;
    parallelFor(items, shares ? 1 : items, [&](std::int64_t first, std::int64_t end) {
      if (end - first == items) return runItems(own_, first, end);
      Worker worker = makeWorker(fftSpec_);
      runItems(worker, first, end);
    });
  }

 private:
  struct Worker {
    PieceRunner runner;
    std::array<DeviceMemory, 2> sums;  // from piece to piece
  };

  // That reach into a later stretch.
  static std::int64_t repeatedSlices(const Overlap& call) {
    return (call.carriedFrames() + call.hop - 1) / call.hop;
  }

  // Some of the channels, in the slices from `first` to `end`.
  void runGroup(Worker& worker, SampleView spectra, const Overlap& call, int channel, int channels,
                std::int64_t first, std::int64_t end) const {
    if (channels == call.channels && end - first == call.slices) {
      return runPieces(worker, spectra, call, first, end, call.carried, call.nextCarried);
    }
    Overlap group = call;
    group.channels = channels;
    spectra.data += channel * spectra.channelStride * sampleBytes(spectra.type);
    if (call.outputFrames > 0) {
      group.output.data += channel * call.output.channelStride * sampleBytes(spectra.type);
    }
    const std::size_t frames = call.carriedFrames();
    const std::size_t own = group.lanes() * sizeof(double);
    const std::size_t all = call.lanes() * sizeof(double);
    const std::ptrdiff_t lane = std::ptrdiff_t{channel} * call.parts;
    const DeviceMemory before(queue_, carriedBytes(group));
    const DeviceMemory after(queue_, carriedBytes(group));
    if (first > 0) {
      ArrayFftSpec uncounted = fftSpec_;
      uncounted.countsNonFinite = false;
      Worker repeater = makeWorker(uncounted);
      Overlap silent = group;
      silent.outputFrames = 0;
      runPieces(repeater, spectra, silent, first - repeatedSlices(call), first, nullptr,
                before.as<double>());
    } else if (call.carried != nullptr && frames > 0) {
      queue_.copyRows(before.data(), call.carried + lane, {frames, own, own, all});
    }
    runPieces(worker, spectra, group, first, end,
              first > 0 || call.carried != nullptr ? before.as<double>() : nullptr,
              end == call.slices ? after.as<double>() : nullptr);
    if (end == call.slices && frames > 0) {
      queue_.copyRows(call.nextCarried + lane, after.data(), {frames, own, all, own});
    }
  }

  static std::size_t carriedBytes(const Overlap& call) {
    return sizeof(double) * call.carriedFrames() * call.lanes();
  }

  Worker makeWorker(const ArrayFftSpec& spec) const {
    return {{queue_, spec, bins_, window_.as<double>()},
            {DeviceMemory(queue_), DeviceMemory(queue_)}};
  }

  void runPieces(Worker& worker, const SampleView& spectra, const Overlap& call, std::int64_t first,
                 std::int64_t end, const double* carried, double* nextCarried) const {
    const std::int64_t pieceSlices = std::max<std::int64_t>(
        (onCuda_ ? kCudaPieceBytes : kCpuPieceBytes) / (call.channels * rowBytes_), 1);
    for (; first < end; first += pieceSlices) {
      Overlap piece = partOf(call, first, std::min(first + pieceSlices, end));
      piece.carried = carried;
      piece.nextCarried = nextCarried;
      if (first + pieceSlices < end) {
        std::swap(worker.sums[0], worker.sums[1]);
        worker.sums[0].reserve(carriedBytes(call));
        carried = piece.nextCarried = worker.sums[0].as<double>();
      }
      worker.runner.run(spectra.from(first), piece);
    }
  }

  Queue& queue_;
  bool onCuda_;
  int bins_;
  std::int64_t rowBytes_;
  ArrayFftSpec fftSpec_;
  DeviceMemory window_;
  Worker own_;
};

}  // namespace

std::unique_ptr<Synthesis> makeFusedSynthesis([[maybe_unused]] Queue& queue,
                                              [[maybe_unused]] const SynthesisSpec& spec) {
#if CUDADSP_WITH_CUDA
  if (queue.device().backend() == Backend::Cuda) return cuda::makeFusedSynthesis(queue, spec);
#endif
  return nullptr;
}

std::unique_ptr<Synthesis> makeSynthesis(Queue& queue, const SynthesisSpec& spec) {
  if (auto fused = makeFusedSynthesis(queue, spec)) return fused;
  return std::make_unique<UnfusedSynthesis>(queue, spec);
}

void overlapAdd(Queue& queue, const kernels::istft::OverlapAdd& pass) {
  if (queue.device().backend() == Backend::Cpu) return overlapAddOnCpu(pass);
  visitReal(precisionFor(pass.overlap.output.type), [&]<class Real>(Real) {
    forEach(queue, pass.frames() * pass.overlap.lanes(), kernels::istft::OverlapAddAs<Real>{pass});
  });
}

}  // namespace cudadsp
