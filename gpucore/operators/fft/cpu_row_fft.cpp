#include "gpucore/operators/fft/row_fft.h"

#include <optional>
#include <utility>
#include <vector>

#include "gpucore/operators/fft/plan_cache.h"
#include "kernels/fft/dft.h"
#include "kernels/fft/lane_dft.h"

namespace cudadsp::cpu {
namespace {

using namespace kernels::fft;

struct KissPlan final : FftPlan {
  explicit KissPlan(const RowFftSpec& spec) : dft(spec) {}
  RowDft dft;
};

class KissRowFft final : public RowFft {
 public:
  explicit KissRowFft(std::shared_ptr<const KissPlan> plan)
      : plan_(std::move(plan)), scratch_(plan_->dft.scratchPoints()) {
    if (!plan_->dft.isThreadSafe()) ownCopy_ = plan_->dft;
  }

  void run(const void* input, void* output, std::int64_t rows) override {
    (ownCopy_ ? *ownCopy_ : plan_->dft).run(input, output, rows, scratch_.data());
  }

 private:
  std::shared_ptr<const KissPlan> plan_;
  std::optional<RowDft> ownCopy_;
  std::vector<Complex> scratch_;
};

struct LanePlan final : FftPlan {
  explicit LanePlan(const RowFftSpec& spec) : dft(spec) {}
  LaneDft dft;
};

class LaneRowFft final : public RowFft {
 public:
  explicit LaneRowFft(std::shared_ptr<const LanePlan> plan)
      : plan_(std::move(plan)), scratch_(plan_->dft.scratchPoints()) {}

  void run(const void* input, void* output, std::int64_t rows) override {
    plan_->dft.run(input, output, rows, scratch_.data());
  }

 private:
  std::shared_ptr<const LanePlan> plan_;
  std::vector<LanePoint> scratch_;
};

template <class Plan>
std::shared_ptr<const Plan> cachedPlan(const Queue& queue, const RowFftSpec& spec) {
  const auto make = [&] { return std::make_shared<Plan>(spec); };
  return std::static_pointer_cast<const Plan>(planCache(queue.device()).get(spec, make));
}

}  // namespace

std::unique_ptr<RowFft> makeRowFft(Queue& queue, const RowFftSpec& spec) {
  if (spec.lines() > 1) return nullptr;
  if (LaneDft::takes(spec)) return std::make_unique<LaneRowFft>(cachedPlan<LanePlan>(queue, spec));
  return std::make_unique<KissRowFft>(cachedPlan<KissPlan>(queue, spec));
}

}  // namespace cudadsp::cpu
