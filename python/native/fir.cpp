#include "gpucore/operators/fir/fir_filter.h"
#include "gpucore/operators/fir/resampler.h"
#include "python/native/recipes.h"

namespace cudadsp::python {
namespace {

template <class Filter>
void filterWhole(Operator& op, const WholeSignals& signals) {
  if (static_cast<Filter&>(op).filterWhole(signals.input, signals.output)) return;
  processAndDrain(op, signals);
}

Recipe firFilter(const nb::bytes& real, const nb::bytes& imaginary, int columns, int up, int down) {
  FirSettings settings{.taps = numbersIn<double>(real), .interpolation = up, .decimation = down};
  settings.imaginaryTaps = numbersIn<double>(imaginary);
  settings.tapColumns = columns;
  // At this rate the output has a whole one too, as audio must.
  return {.input = {.rate = static_cast<double>(down)},
          .make =
              [settings](Queue& queue, const StreamFormat& input) {
                return std::make_unique<FirFilter>(queue, input, settings);
              },
          .runWhole = filterWhole<FirFilter>};
}

Recipe resampler(double inputRate, double outputRate, nb::handle quality, nb::handle padding) {
  const ResamplerSettings settings{
      .rate = outputRate,
      .quality = enumNamed<ResampleQuality>(kResampleQualityNames, "quality", quality),
      .padding = enumNamed<ResamplePadding>(kResamplePaddingNames, "pad_mode", padding)};
  return {.input = {.rate = inputRate},
          .make =
              [settings](Queue& queue, const StreamFormat& input) {
                return std::make_unique<Resampler>(queue, input, settings);
              },
          .runWhole = filterWhole<Resampler>};
}

}  // namespace

void bindFir(nb::module_& module) {
  module.def("fir_filter", firFilter);
  module.def("resampler", resampler, nb::arg(), nb::arg(), anyName(), anyName());
}

}  // namespace cudadsp::python
