// _bench: an element's operator on PyTorch's tensors, through the Python package's binding.
#include <nanobind/nanobind.h>

#include "api/tensors/capsule.h"
#include "benchmarks/native/entry.h"
#include "plugins/base/element.h"
#include "plugins/common/caps.h"
#include "python/native/workers.h"

extern "C" void gst_plugin_cudadsp_register();  // NOLINT(readability-identifier-naming)

namespace cudadsp::bench {
namespace {

namespace nb = nanobind;

class ElementOperator {
 public:
  // A null stream means the CPU.
  ElementOperator(const char* description, const char* caps, std::uintptr_t stream)
      : element_(parseElements(description)),
        stream_(reinterpret_cast<void*>(stream)),  // NOLINT(performance-no-int-to-ptr)
        worker_(recipe(), {stream != 0 ? &cudaDevice(0) : &cpuDevice(), stream != 0, stream_},
                gst::parseCaps(parseCapsText(caps).get()).stream) {}

  // A run from its start, and to its end if `drains`. Returns the frames written. The capsules hold
  // dense frames as the caps describe them, whatever their tensors' dtypes are.
  std::int64_t run(nb::handle signal, nb::handle result, bool drains) {
    const dlpack::Tensor input = dlpack::takeFrom(signal.ptr());
    const dlpack::Tensor output = dlpack::takeFrom(result.ptr());
    if (!input.isDense() || !output.isDense()) throw Error("the tensors must be contiguous");
    Operator& op = worker_.op();
    const std::size_t frameBytes = op.outputFormat().frameBytes();
    const auto room = static_cast<std::int64_t>(output.items() * output.itemBytes() / frameBytes);

    const python::Worker::Visit visit(worker_, stream_);
    op.reset();
    const std::int64_t made =
        op.process({input.data, input.shape.at(0), op.inputFormat().type}, {output.data, room});
    if (!drains) return made;
    if (op.drainFrames() > room - made) throw Error("the output has no room for the drain");
    return made + op.drain({output.data + made * frameBytes, room - made});
  }

 private:
  [[nodiscard]] python::Recipe recipe() const {
    return {.make = [this](Queue& queue, const StreamFormat& input) {
      return gst::makeOperatorOf(element_.get(), queue, input);
    }};
  }

  gst::Owned<GstElement> element_;
  void* stream_;
  python::Worker worker_;
};

}  // namespace

extern "C" const char* benchError() { return lastError().c_str(); }

}  // namespace cudadsp::bench

NB_MODULE(_bench, module) {  // NOLINT(performance-unnecessary-value-param): nanobind's signature
  using namespace cudadsp::bench;
  nb::set_leak_warnings(false);  // a row that fails keeps its operator in the traceback
  gst_init(nullptr, nullptr);
  gst_plugin_cudadsp_register();
  // NOLINTNEXTLINE(performance-unnecessary-value-param)
  nb::class_<ElementOperator>(module, "Operator")
      .def(nb::init<const char*, const char*, std::uintptr_t>())
      .def("run", &ElementOperator::run);
}
