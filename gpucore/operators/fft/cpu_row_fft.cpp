#include "gpucore/operators/fft/row_fft.h"

#include <vector>

#include "gpucore/operators/fft/plan_cache.h"
#include "gpucore/runtime/workers.h"
#include "kernels/fft/dft.h"

namespace cudadsp::cpu {
namespace {

using namespace kernels::fft;

class CpuRowFft final : public RowFft {
 public:
  CpuRowFft(const Queue& queue, const RowFftSpec& spec)
      : spec_(spec),
        plan_(std::static_pointer_cast<const Plan>(
            planCache(queue.device()).get(spec, [&] { return std::make_shared<Plan>(spec); }))),
        scratch_(plan_->dft.scratchItems()) {}

  void run(const void* input, void* output, std::int64_t rows) override {
    // Each worker needs scratch of its own, which very long rows make too dear.
    constexpr std::size_t kMostSharedBytes = 16 << 20;
    const bool shares = scratch_.size() * sizeof(RowDft::Scratch) <= kMostSharedBytes;
    const std::int64_t grain = 2 * kLeastNumbersForAWorker / spec_.inputNumbers() + 1;
    const std::int64_t bytes = realBytes(spec_.precision);
    parallelFor(rows, shares ? grain : rows + 1, [&](std::int64_t first, std::int64_t end) {
      std::vector<RowDft::Scratch> own(end - first == rows ? 0 : scratch_.size());
      plan_->dft.run(static_cast<const std::byte*>(input) + first * spec_.inputNumbers() * bytes,
                     static_cast<std::byte*>(output) + first * spec_.outputNumbers() * bytes,
                     end - first, (own.empty() ? scratch_ : own).data());
    });
  }

 private:
  struct Plan final : FftPlan {
    explicit Plan(const RowFftSpec& spec) : dft(spec) {}
    RowDft dft;
  };

  RowFftSpec spec_;
  std::shared_ptr<const Plan> plan_;
  std::vector<RowDft::Scratch> scratch_;
};

}  // namespace

std::unique_ptr<RowFft> makeRowFft(Queue& queue, const RowFftSpec& spec) {
  if (spec.lines() > 1) return nullptr;
  return std::make_unique<CpuRowFft>(queue, spec);
}

}  // namespace cudadsp::cpu
