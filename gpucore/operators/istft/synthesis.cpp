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

// Transforms slices and adds them up, in memory of its own.
class PieceRunner {
 public:
  PieceRunner(Queue& queue, const ArrayFftSpec& spec, int bins, const double* window)
      : queue_(queue), bins_(bins), fft_(queue, spec, {0, bins}), window_(window), rows_(queue) {}

  void run(const void* spectra, const Overlap& overlap) {
    const std::int64_t rows = overlap.slices * overlap.channels;
    const std::size_t numberBytes = sampleBytes(overlap.output.type);
    rows_.reserve(rows * overlap.size * overlap.parts * numberBytes);
    fft_.run({spectra, rows * bins_ * 2 * numberBytes, {rows, bins_}},
             {rows_.data(), rows_.capacity(), {rows, overlap.size}});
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
        frameBytes_(static_cast<std::int64_t>(spec.input.frameBytes())),
        pieceSlices_(
            std::max<std::int64_t>((onCuda_ ? kCudaPieceBytes : kCpuPieceBytes) / frameBytes_, 1)),
        fftSpec_{.kind = spec.input.spectrum.iqSignal ? FftKind::Backward : FftKind::RealBackward,
                 .type = spec.input.type,
                 .lengths = {spec.input.spectrum.fftSize},
                 .norm = spec.input.spectrum.norm,
                 .onesided = spec.onesided,
                 .shift = spec.input.spectrum.shift,
                 .countsNonFinite = true},
        window_(queue, spec.window),
        own_(makeWorker(fftSpec_)) {}

  // Stretches depend only on the call, so its bits do not depend on who runs them.
  void run(const void* spectra, const Overlap& call) override {
    const std::int64_t repeated = (call.carriedFrames() + call.hop - 1) / call.hop;
    const std::int64_t stretch = std::max(pieceSlices_, kSlicesPerRepeat * repeated);
    const std::int64_t stretches = (call.slices + stretch - 1) / stretch;
    const auto* frames = static_cast<const std::byte*>(spectra);
    if (onCuda_ || stretches < 4 || frameBytes_ > kMostSharedFrameBytes) {
      return runPieces(own_, frames, call, 0, call.slices, call.carried, call.nextCarried);
    }
    parallelFor(stretches, 1, [&](std::int64_t index, std::int64_t endIndex) {
      ArrayFftSpec uncounted = fftSpec_;
      uncounted.countsNonFinite = false;
      Worker repeater = makeWorker(uncounted);
      Worker worker = makeWorker(fftSpec_);
      const DeviceMemory sums(queue_, carriedBytes(call));
      Overlap silent = call;
      silent.outputFrames = 0;
      for (; index < endIndex; ++index) {
        const std::int64_t first = index * stretch;
        const std::int64_t end = std::min(first + stretch, call.slices);
        if (first > 0)
          runPieces(repeater, frames, silent, first - repeated, first, nullptr, sums.as<double>());
        runPieces(worker, frames, call, first, end, first > 0 ? sums.as<double>() : call.carried,
                  end == call.slices ? call.nextCarried : nullptr);
      }
    });
  }

 private:
  struct Worker {
    PieceRunner runner;
    std::array<DeviceMemory, 2> sums;  // from piece to piece
  };

  static std::size_t carriedBytes(const Overlap& call) {
    return sizeof(double) * call.carriedFrames() * call.lanes();
  }

  Worker makeWorker(const ArrayFftSpec& spec) const {
    return {{queue_, spec, bins_, window_.as<double>()},
            {DeviceMemory(queue_), DeviceMemory(queue_)}};
  }

  void runPieces(Worker& worker, const std::byte* frames, const Overlap& call, std::int64_t first,
                 std::int64_t end, const double* carried, double* nextCarried) const {
    for (; first < end; first += pieceSlices_) {
      Overlap piece = partOf(call, first, std::min(first + pieceSlices_, end));
      piece.carried = carried;
      piece.nextCarried = nextCarried;
      if (first + pieceSlices_ < end) {
        std::swap(worker.sums[0], worker.sums[1]);
        worker.sums[0].reserve(carriedBytes(call));
        carried = piece.nextCarried = worker.sums[0].as<double>();
      }
      worker.runner.run(frames + first * frameBytes_, piece);
    }
  }

  Queue& queue_;
  bool onCuda_;
  int bins_;
  std::int64_t frameBytes_;
  std::int64_t pieceSlices_;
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
