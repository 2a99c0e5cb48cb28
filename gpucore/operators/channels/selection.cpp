#include <algorithm>
#include <ranges>
#include <utility>

#include "gpucore/operators/channels/blend.h"
#include "gpucore/operators/channels/run_frames.h"
#include "kernels/channels/pick.h"

namespace cudadsp::channels {
namespace {

class Selection final : public Blend {
 public:
  Selection(Queue& queue, const StreamFormat& input, std::vector<int> sources)
      : queue_(queue),
        sources_(std::move(sources)),
        table_(queue, sources_),
        pick_{.sources = table_.as<int>(),
              .inputs = input.channels,
              .outputs = static_cast<int>(sources_.size()),
              .width = static_cast<int>(input.numbersPerFrame() / input.channels)},
        copiesAll_(std::ranges::equal(sources_, std::views::iota(0, input.channels))) {}

  void run(const kernels::channels::Frames& frames, bool /*countsNonFinite*/) override {
    kernels::channels::Pick pick = pick_;
    pick.frames = frames;
    runFrames(queue_, pick, std::int64_t{pick.outputs} * pick.width);
  }

  [[nodiscard]] bool feeds(int input, int output) const override {
    return sources_[output] == input;
  }
  [[nodiscard]] Range<int> inputsOf(int output) const override {
    return {sources_[output], sources_[output]};
  }
  [[nodiscard]] bool copiesAll() const override { return copiesAll_; }

 private:
  Queue& queue_;
  std::vector<int> sources_;
  DeviceMemory table_;
  kernels::channels::Pick pick_;
  bool copiesAll_;
};

}  // namespace

std::unique_ptr<Blend> makeSelection(Queue& queue, const StreamFormat& input,
                                     std::vector<int> sources) {
  return std::make_unique<Selection>(queue, input, std::move(sources));
}

}  // namespace cudadsp::channels
