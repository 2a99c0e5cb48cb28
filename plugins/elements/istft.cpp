#include "gpucore/operators/istft.h"

#include "plugins/base/common_properties.h"
#include "plugins/base/element.h"

namespace cudadsp::gst {
namespace {

class IstftElement final : public Element {
 public:
  using Element::Element;

  std::unique_ptr<Operator> makeOperator(const Setup& setup) override {
    return std::make_unique<Istft>(setup.queue, setup.input);
  }
};

}  // namespace

ElementInfo istftElement() {
  return {.name = "cudaistft",
          .typeName = "Istft",
          .title = "Inverse short-time Fourier transform",
          .classification = "Filter/Converter/Audio",
          .description = "Turns the complex frames of cudastft back into audio or IQ",
          .inputs = {StreamKind::Spectrum},
          .outputs = {StreamKind::Audio, StreamKind::Iq},
          .properties = {kOutputFormat},
          .create = createElement<IstftElement>};
}

}  // namespace cudadsp::gst
