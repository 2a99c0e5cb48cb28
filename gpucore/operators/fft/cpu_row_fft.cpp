#include "gpucore/operators/fft/row_fft.h"

#include <optional>
#include <vector>

#include "gpucore/operators/fft/plan_cache.h"
#include "kernels/fft/dft.h"
#include "kernels/fft/lane_dft.h"

namespace cudadsp::cpu {
namespace {

using namespace kernels::fft;

template <class Dft>
class CpuRowFft final : public RowFft {
 public:
  CpuRowFft(const Queue& queue, const RowFftSpec& spec)
      : plan_(std::static_pointer_cast<const Plan>(
            planCache(queue.device()).get(spec, [&] { return std::make_shared<Plan>(spec); }))),
        scratch_(plan_->dft.scratchPoints()) {
    if (!plan_->dft.isThreadSafe()) ownCopy_ = plan_->dft;
  }

  void run(const void* input, void* output, std::int64_t rows) override {
    (ownCopy_ ? *ownCopy_ : plan_->dft).run(input, output, rows, scratch_.data());
  }

 private:
  struct Plan final : FftPlan {
    explicit Plan(const RowFftSpec& spec) : dft(spec) {}
    Dft dft;
  };

  std::shared_ptr<const Plan> plan_;
  std::optional<Dft> ownCopy_;
  std::vector<typename Dft::Scratch> scratch_;
};

}  // namespace

std::unique_ptr<RowFft> makeRowFft(Queue& queue, const RowFftSpec& spec) {
  if (spec.lines() > 1) return nullptr;
  if (LaneDft::takes(spec)) return std::make_unique<CpuRowFft<LaneDft>>(queue, spec);
  return std::make_unique<CpuRowFft<RowDft>>(queue, spec);
}

}  // namespace cudadsp::cpu
