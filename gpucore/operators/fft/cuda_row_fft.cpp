#include "gpucore/operators/fft/row_fft.h"

#include "gpucore/error.h"
#include "gpucore/operators/fft/array_view.h"
#include "gpucore/operators/fft/cufft_plan.h"
#include "gpucore/runtime/cuda/cufft_library.h"

namespace cudadsp::cuda {
namespace {

// Transforming this many points a second time takes about as long as one more launch.
constexpr std::int64_t kPointsWorthALaunch = 1 << 20;

std::shared_ptr<CufftPlan> planFor(Device& device, RowFftSpec spec) {
  if (spec.kind == FftKind::Backward) spec.kind = FftKind::Forward;
  const auto make = [&] {
    loadCufft();  // first, because freeing memory would not bring a missing library
    try {
      return std::make_shared<CufftPlan>(device, spec);
    } catch (const DeviceError&) {
      // cuFFT allocates its tables itself, and reports a lack of memory under several codes.
      planCache(device).clear();
      device.pool().freeIdleBlocks();
      return std::make_shared<CufftPlan>(device, spec);
    }
  };
  return std::static_pointer_cast<CufftPlan>(planCache(device).get(spec, make));
}

class CufftRowFft final : public RowFft {
 public:
  CufftRowFft(Queue& queue, const RowFftSpec& spec)
      : queue_(queue), spec_(spec), plan_(planFor(queue.device(), spec)), work_(queue) {}
  ~CufftRowFft() override { plan_->leave(queue_); }

  // Real rows here are of even size, so every row is aligned as complex numbers.
  void run(const void* input, void* output, std::int64_t rows) override {
    const bool repeatable = input != output && spec_.kind != FftKind::RealBackward;
    for (std::int64_t done = 0; done < rows;) {
      std::int64_t count = plan_->batchAtMost(rows - done);
      const auto covering = plan_->batchAtLeast(rows - done);
      if (repeatable && covering && canEndWith(*covering, done, rows)) {
        count = *covering;
        done = rows - count;
      }
      runPiece(input, output, done, count);
      done += count;
    }
  }

 private:
  // Whether one batch that reaches back over finished rows can stand in for several small ones.
  [[nodiscard]] bool canEndWith(std::int64_t count, std::int64_t done, std::int64_t rows) const {
    const std::int64_t first = rows - count;
    return first >= 0 && (done - first) * spec_.points() <= kPointsWorthALaunch;
  }

  void runPiece(const void* input, void* output, std::int64_t first, std::int64_t rows) {
    const std::int64_t step = first * realBytes(spec_.precision);
    plan_->run(queue_,
               {.input = static_cast<const std::byte*>(input) + step * spec_.inputNumbers(),
                .output = static_cast<std::byte*>(output) + step * spec_.outputNumbers(),
                .rows = rows,
                .backward = spec_.kind == FftKind::Backward || spec_.kind == FftKind::RealBackward},
               work_);
  }

  Queue& queue_;
  RowFftSpec spec_;
  std::shared_ptr<CufftPlan> plan_;
  DeviceMemory work_;
};

// Real rows of odd size, each as a complex row of its own. cuFFT would join some of them in pairs,
// so that a NaN or a loud row spoils its neighbour, which may be another channel.
class WidenedRowFft final : public RowFft {
 public:
  WidenedRowFft(Queue& queue, const RowFftSpec& spec)
      : queue_(queue),
        spec_(spec),
        forward_(spec.kind == FftKind::RealForward),
        complex_(queue,
                 {forward_ ? FftKind::Forward : FftKind::Backward, spec.precision, spec.size}),
        scratch_(queue) {}

  void run(const void* input, void* output, std::int64_t rows) override {
    if (rows == 0) return;
    ArrayView wide = ArrayView::rowsAlong(1, {rows, spec_.size}, spec_.precision, true);
    scratch_.reserve(wide.denseBytes());
    wide.placeAt(scratch_.data());
    CopyPlan widen(narrow(input, rows, !forward_), wide);
    widen.pass.symmetric = widen.axes[1].mirrors = true;
    widen.run(queue_);
    complex_.run(wide.real, wide.real, rows);
    CopyPlan cut(wide, narrow(output, rows, forward_));
    cut.axes[1].realSize = spec_.size;
    cut.run(queue_);
  }

 private:
  [[nodiscard]] ArrayView narrow(const void* data, std::int64_t rows, bool bins) const {
    ArrayView view = ArrayView::rowsAlong(1, {rows, bins ? spec_.size / 2 + 1 : spec_.size},
                                          spec_.precision, bins);
    view.placeAt(static_cast<std::byte*>(const_cast<void*>(data)));
    return view;
  }

  Queue& queue_;
  RowFftSpec spec_;
  bool forward_;
  CufftRowFft complex_;
  DeviceMemory scratch_;
};

}  // namespace

std::unique_ptr<RowFft> makeRowFft(Queue& queue, const RowFftSpec& spec) {
  const bool widened = spec.isReal() && spec.size % 2 != 0;
  // Within a block there is no chance to clear the imaginary parts that a real inverse misreads.
  const bool takesBlocks = !widened && spec.kind != FftKind::RealBackward && spec.size > 1;
  if (spec.lines() > 1 && !takesBlocks) return nullptr;
  if (widened) return std::make_unique<WidenedRowFft>(queue, spec);
  return std::make_unique<CufftRowFft>(queue, spec);
}

}  // namespace cudadsp::cuda
