#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "gpucore/operators/sos_block_filter.h"
#include "gpucore/operators/sos_filter.h"
#include "python/native/recipes.h"

namespace cudadsp::python {
namespace {

// [filter][section][6], as SciPy has them.
using Sections = std::vector<std::vector<std::array<double, 6>>>;

std::vector<Sos> filtersOf(const Sections& sections) {
  std::vector<Sos> filters;
  for (const auto& rows : sections) {
    Sos& sos = filters.emplace_back();
    for (const auto& [b0, b1, b2, a0, a1, a2] : rows) sos.push_back({b0, b1, b2, a1, a2});
  }
  return filters;
}

SosSet setOf(const Sections& sections) { return {filtersOf(sections), {}}; }

// SosBlockFilter in the shape of an operator, for which each input is a whole signal.
class WholeSosFilter final : public Operator {
 public:
  WholeSosFilter(Queue& queue, const StreamFormat& input, const SosSet& filters,
                 const SosSettings& settings)
      : Operator(queue, input), filter_(queue, input, filters, settings) {
    setOutputFormat(input);
  }

  [[nodiscard]] std::int64_t outputFrames(std::int64_t frames) const override { return frames; }
  [[nodiscard]] std::int64_t latency() const override { return 0; }

  void filter(const WholeSignals& signals) {
    const bool timeMajor = signals.input.strides.channel == 0;
    filter_.filter({.input = signals.input.data,
                    .output = signals.output.data,
                    .outputBytes = signals.output.frames * outputFormat().frameBytes(),
                    .frames = signals.input.frames,
                    .layout = timeMajor ? BlockLayout::TimeMajor : BlockLayout::ChannelMajor,
                    .initialState = signals.initialState,
                    .finalState = signals.finalState});
  }

 private:
  [[nodiscard]] bool takesAnyLayout() const override { return true; }
  void onProcess(const Input& input, const Output& output) override { filter({input, output}); }
  [[nodiscard]] std::int64_t runFrames() const override { return framesIn(); }
  void onDrain(const Output& /*output*/) override {}
  void onReset() override {}

  SosBlockFilter filter_;
};

Recipe blockFilter(const Sections& sections, bool zeroPhase, std::optional<std::int64_t> padding,
                   bool hasState) {
  const SosSettings settings{.zeroPhase = zeroPhase, .padFrames = padding, .scipyState = hasState};
  return {.input = {.rate = 1},
          .make =
              [settings, filters = setOf(sections)](Queue& queue, const StreamFormat& input) {
                return std::make_unique<WholeSosFilter>(queue, input, filters, settings);
              },
          .runWhole =
              [](Operator& op, const WholeSignals& signals) {
                static_cast<WholeSosFilter&>(op).filter(signals);
              }};
}

Recipe streamFilter(const Sections& sections, bool zeroPhase) {
  return {.input = {.rate = 1},
          .make = [zeroPhase, filters = setOf(sections)](Queue& queue, const StreamFormat& input) {
            return std::make_unique<SosFilter>(queue, input, filters,
                                               SosSettings{.zeroPhase = zeroPhase});
          }};
}

std::int64_t longestPadding(const Sections& sections) {
  std::int64_t longest = 0;
  for (const Sos& sos : filtersOf(sections)) longest = std::max(longest, scipyPadding(sos));
  return longest;
}

}  // namespace

void bindIir(nb::module_& module) {
  module.def("sos_block_filter", blockFilter, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("sos_filter", streamFilter);
  module.def("default_padding", longestPadding);
}

}  // namespace cudadsp::python
