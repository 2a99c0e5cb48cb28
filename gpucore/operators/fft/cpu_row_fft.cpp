#include "gpucore/operators/fft/row_fft.h"

#include <vector>

#include "gpucore/operators/fft/plan_cache.h"
#include "kernels/fft/dft.h"

namespace cudadsp::cpu {
namespace {

using namespace kernels::fft;

class CpuRowFft final : public RowFft {
 public:
  CpuRowFft(const Queue& queue, const RowFftSpec& spec)
      : plan_(std::static_pointer_cast<const Plan>(
            planCache(queue.device()).get(spec, [&] { return std::make_shared<Plan>(spec); }))),
        scratch_(plan_->dft.scratchItems()) {}

  void run(const void* input, void* output, std::int64_t rows) override {
    plan_->dft.run(input, output, rows, scratch_.data());
  }

 private:
  struct Plan final : FftPlan {
    explicit Plan(const RowFftSpec& spec) : dft(spec) {}
    RowDft dft;
  };

  std::shared_ptr<const Plan> plan_;
  std::vector<RowDft::Scratch> scratch_;
};

}  // namespace

std::unique_ptr<RowFft> makeRowFft(Queue& queue, const RowFftSpec& spec) {
  if (spec.lines() > 1) return nullptr;
  return std::make_unique<CpuRowFft>(queue, spec);
}

}  // namespace cudadsp::cpu
