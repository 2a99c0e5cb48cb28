#include "python/native/run.h"

#include <nanobind/stl/vector.h>

#include <span>
#include <string>
#include <utility>

#include "api/tensors/capsule.h"
#include "gpucore/runtime/interop.h"
#include "gpucore/runtime/workers.h"
#include "python/native/interpreter.h"

namespace cudadsp::python {
namespace {

using dlpack::kHost;
using dlpack::Tensor;

// From here on the card makes up for the way there and back.
constexpr std::int64_t kLeastItemsForTheCard = 1 << 20;

Tensor tensorOf(nb::handle library, nb::handle array) {
  static const Method capsule("capsule");
  return dlpack::takeFrom(capsule(library, array).ptr());
}

void* streamOf(nb::handle library, int card) {
  static const Method stream("stream");
  return card == kHost ? nullptr : PyLong_AsVoidPtr(stream(library, nb::int_(card)).ptr());
}

struct Source {
  Tensor tensor;
  Layout layout;
  StreamFormat format;
  void* stream;
};

Source sourceOf(const Recipe& recipe, const Array& input) {
  const bool spectra = recipe.input.kind == StreamKind::Spectrum;
  Tensor tensor = tensorOf(input.library, input.object);
  std::optional<Layout> layout = layoutOf(tensor, spectra);
  if (!layout) {
    static const Method contiguous("contiguous");
    tensor = tensorOf(input.library, contiguous(input.library, input.object));
    layout = layoutOf(tensor, spectra).value_or(Layout{});
  }
  StreamFormat format = formatOf(tensor, recipe.input, layout->channels());
  void* stream = streamOf(input.library, tensor.card);
  return {std::move(tensor), std::move(*layout), std::move(format), stream};
}

struct Result {
  nb::object array;
  Tensor tensor;
};

Result makeResult(const Array& like, const Layout& layout, const StreamFormat& format) {
  static const Method empty("empty");
  static const Method moveaxis("moveaxis");
  nb::object array = empty(like.library, like.object, nb::cast(layout.storedShape(format)),
                           nb::int_(static_cast<int>(resultTypeOf(format))));
  Tensor tensor = tensorOf(like.library, array);
  if (layout.timeMajor) {
    array = moveaxis(like.library, array, nb::int_(0), nb::int_(layout.batch.size()));
  }
  return {std::move(array), std::move(tensor)};
}

// Other threads go on while it opens.
Device* firstCard() {
  const WithoutGil unlocked;
  return &cudaDevice(0);
}

Site siteFor(const Source& source, BackendChoice backend) {
  if (source.tensor.card != kHost) {
    if (backend == BackendChoice::Cpu) {
      throw nb::value_error("backend='cpu': the array is on a card");
    }
    return {&cudaDevice(source.tensor.card), true, source.stream};
  }
  if (backend == BackendChoice::Cuda) return {firstCard()};
  if (backend == BackendChoice::Cpu || source.tensor.items() < kLeastItemsForTheCard) {
    return {&cpuDevice()};
  }
  try {
    return {firstCard()};
  } catch (const DeviceError&) {
    return {&cpuDevice()};
  }
}

// The kernel clears each page of a new array at its first use. All threads have it do that while
// the card works, where the download's small pieces would keep only a few of them busy.
void touchPages(std::span<std::byte> fresh) {
  constexpr std::int64_t kPageBytes = 4096;
  constexpr std::int64_t kPagesForAWorker = 1024;
  parallelFor(std::ssize(fresh) / kPageBytes, kPagesForAWorker, [&](auto first, auto end) {
    for (auto page = first; page < end; ++page) fresh[page * kPageBytes] = {};
  });
}

// A tensor's data where a queue can reach it.
class Staged {
 public:
  Staged(Queue& queue, const Tensor& tensor)
      : queue_(queue),
        data_(tensor.data),
        bytes_(tensor.card == cardIndex(queue.device()) ? 0 : tensor.items() * tensor.itemBytes()),
        copy_(queue, bytes_) {}

  [[nodiscard]] std::byte* data() const { return bytes_ > 0 ? copy_.data() : data_; }
  [[nodiscard]] const std::byte* uploaded() const {
    if (bytes_ > 0) queue_.upload(copy_.data(), data_, bytes_);
    return data();
  }
  void download() const {
    if (bytes_ == 0) return;
    touchPages({data_, bytes_});
    queue_.download(data_, copy_.data(), bytes_);
  }

 private:
  Queue& queue_;
  std::byte* data_;
  std::size_t bytes_;
  DeviceMemory copy_;
};

// Makes a result of that many frames, and has `work` fill it on the worker's queue.
template <class Work>
nb::object produce(Worker& worker, void* stream, const Array& like, Layout layout,
                   std::int64_t frames, Work work) {
  layout.frames = frames;
  const StreamFormat& format = worker.op().outputFormat();
  Result result = makeResult(like, layout, format);
  if (layout.channels() > 0) {
    const WithoutGil unlocked;
    const Worker::Visit visit(worker, stream);
    const Staged output(worker.queue(), result.tensor);
    work(Output{output.data(), frames, layout.strides(format)});
    output.download();
  }
  for (const std::string& message : worker.op().takeWarnings()) warnCaller(message.c_str());
  return std::move(result.array);
}

Input inputOf(const Source& source, const Staged& staged) {
  return {staged.uploaded(), source.layout.frames, source.format.type,
          source.layout.strides(source.format)};
}

nb::object runWholeAt(const Site& site, const Recipe& recipe, const Array& input,
                      const Source& source, const WholeOptions& options) {
  const bool hasState = !options.initialState.is_none();
  const Tensor initialState = hasState ? tensorOf(input.library, options.initialState) : Tensor{};
  const Tensor finalState = hasState ? tensorOf(input.library, options.finalState) : Tensor{};

  std::unique_ptr<Worker> worker = takeWorker(recipe, site, source.format);
  Operator& op = worker->op();
  if (options.signalLength) op.setSignalLength(*options.signalLength);
  const std::int64_t frames = op.wholeRunFrames(source.layout.frames);
  nb::object result =
      produce(*worker, source.stream, input, source.layout, frames, [&](const Output& output) {
        const Staged samples(worker->queue(), source.tensor);
        const Staged before(worker->queue(), initialState);
        const Staged after(worker->queue(), finalState);
        recipe.runWhole(op, {inputOf(source, samples), output, options.lengths,
                             reinterpret_cast<const double*>(before.uploaded()),
                             reinterpret_cast<double*>(after.data())});
        after.download();
        op.reset();
      });
  if (source.layout.channels() > 0) keepWorker(std::move(worker));
  return result;
}

}  // namespace

void processAndDrain(Operator& op, const WholeSignals& signals) {
  const std::int64_t made = op.process(signals.input, signals.output);
  const Output& all = signals.output;
  if (made + op.drainFrames() != all.frames) throw Error("an operator has miscounted its output");
  const StreamFormat& format = op.outputFormat();
  op.drain({viewOf(all.data, format.type, format, all.strides).from(made).data, all.frames - made,
            all.strides});
}

nb::object runWhole(const Recipe& recipe, const Array& input, BackendChoice backend,
                    const WholeOptions& options) {
  const Source source = sourceOf(recipe, input);
  const Site site = siteFor(source, backend);
  try {
    return runWholeAt(site, recipe, input, source, options);
  } catch (const DeviceError& error) {
    if (backend != BackendChoice::Auto || site.onCallersStream || site.device == &cpuDevice())
      throw;
    warnCaller(concat("this call runs on the CPU: ", error.what()).c_str());
  }
  return runWholeAt({&cpuDevice()}, recipe, input, source, options);
}

std::vector<std::int64_t> countFrames(const Recipe& recipe, std::vector<std::int64_t> lengths) {
  std::unique_ptr<Worker> worker = takeWorker(recipe, {&cpuDevice()}, recipe.input);
  for (std::int64_t& length : lengths) length = worker->op().wholeRunFrames(length);
  keepWorker(std::move(worker));
  return lengths;
}

Run::Run(Recipe recipe, BackendChoice backend) : recipe_(std::move(recipe)), backend_(backend) {}

nb::object Run::process(const Array& input) {
  const Source source = sourceOf(recipe_, input);
  if (source.layout.channels() == 0) throw FormatError("the array holds no signal");
  if (!worker_) {
    worker_ = takeWorker(recipe_, siteFor(source, backend_), source.format);
    card_ = source.tensor.card;
  } else if (source.tensor.card != card_ || source.layout.batch != layout_.batch ||
             source.format != worker_->op().inputFormat()) {
    throw FormatError(
        "a piece must have the device, the dtype and the channels of the run's first");
  }
  layout_ = source.layout;
  Operator& op = worker_->op();
  return produce(*worker_, source.stream, input, layout_, op.outputFrames(layout_.frames),
                 [&](const Output& output) {
                   const Staged samples(worker_->queue(), source.tensor);
                   op.process(inputOf(source, samples), output);
                 });
}

nb::object Run::drain(const Array& like, std::optional<std::int64_t> signalLength) {
  if (!worker_) throw FormatError("no run has begun");
  const std::int64_t given = worker_->op().framesOut();
  if (signalLength && *signalLength < given) {
    const std::string message =
        concat("length=", *signalLength, ": the run has given ", given, " samples already");
    throw nb::value_error(message.c_str());
  }
  std::unique_ptr<Worker> worker = std::move(worker_);
  Operator& op = worker->op();
  if (signalLength) op.setSignalLength(*signalLength);
  nb::object result = produce(*worker, streamOf(like.library, card_), like, layout_,
                              op.drainFrames(), [&](const Output& output) {
                                op.drain(output);
                                op.reset();
                              });
  keepWorker(std::move(worker));
  return result;
}

void Run::reset() {
  std::unique_ptr<Worker> worker = std::move(worker_);
  if (!worker) return;
  {
    const WithoutGil unlocked;
    const Worker::Visit visit(*worker, nullptr);
    worker->op().reset();
  }
  keepWorker(std::move(worker));
}

}  // namespace cudadsp::python
