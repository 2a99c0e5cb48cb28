#include "gpucore/operators/mask/spectrum_mask.h"

#include <cstring>

#include "gpucore/files/numbers.h"
#include "plugins/base/element.h"
#include "plugins/common/caps.h"
#include "plugins/common/memory.h"

namespace cudadsp::gst {
namespace {

constexpr TextProperty kGains{
    "gains", "A linear gain for each bin, or for each bin of each channel", Change::Live};
constexpr TextProperty kLocation{"location", "A text or .npy file of such gains", Change::Live};

guint computeGainsSignal = 0;
guint replaceSpectraSignal = 0;

void addSignals(GType type) {
  computeGainsSignal =
      g_signal_new("compute-gains", type, G_SIGNAL_RUN_LAST, 0, g_signal_accumulator_first_wins,
                   nullptr, nullptr, G_TYPE_BYTES, 1, GST_TYPE_SAMPLE);
  replaceSpectraSignal =
      g_signal_new("replace-spectra", type, G_SIGNAL_RUN_LAST, 0, g_signal_accumulator_first_wins,
                   nullptr, nullptr, GST_TYPE_BUFFER, 1, GST_TYPE_SAMPLE);
}

void applyMatrix(SpectrumMask& mask, std::string_view setting, const Matrix& gains) {
  if (!gains.imaginary.empty() || gains.planes > 1) {
    throw SettingError(setting, ": must be real numbers, as a list or as [channel][bin]");
  }
  const std::size_t rows = gains.columns == 1 ? 1 : gains.rows();
  mask.setFixedGains(setting, gains.values, static_cast<std::int64_t>(rows));
}

void applyFixedGains(SpectrumMask& mask, const Settings& settings) {
  const std::string& path = settings[kLocation];
  if (lastSet({settings.source(kGains), settings.source(kLocation)}) != kLocation.name) {
    const std::string& text = settings[kGains];
    applyMatrix(mask, kGains.name, text.empty() ? Matrix{} : parseMatrix(kGains.name, text));
  } else {
    applyMatrix(mask, concat(kLocation.name, "=", path), readMatrix(path));
  }
}

// The count is known, so the size tells the precision.
std::vector<double> gainsIn(GBytes* bytes, std::size_t count) {
  gsize size = 0;
  const void* data = g_bytes_get_data(bytes, &size);
  if (size != count * sizeof(float) && size != count * sizeof(double)) {
    throw FormatError("compute-gains returned ", size,
                      " bytes: it must return a 32-bit or 64-bit "
                      "float for each of the buffer's ",
                      count, " bins");
  }
  return visitReal(size == count * sizeof(float) ? Precision::Single : Precision::Double,
                   [&]<class Real>(Real) {
                     std::vector<Real> gains(count);
                     std::memcpy(gains.data(), data, size);
                     return std::vector<double>(gains.begin(), gains.end());
                   });
}

class SpectrumMaskElement final : public Element {
 public:
  using Element::Element;

  void start(const Settings& settings) override {
    if (settings[kGains].empty() || settings[kLocation].empty()) return;
    throw SettingError("location=", settings[kLocation],
                       ": set either gains or location, not both");
  }

  void stop() noexcept override { lastAnswer_.reset(); }

  std::unique_ptr<Operator> makeOperator(const Setup& setup) override {
    auto mask = std::make_unique<SpectrumMask>(
        setup.queue, setup.input, [this](const Input& frames) { return askForGains(frames); },
        [this](const Input& frames, const auto& use) { askForSpectra(frames, use); });
    applyFixedGains(*mask, setup.settings);
    return mask;
  }

  void retune(const Run& run) override {
    applyFixedGains(static_cast<SpectrumMask&>(run.op), run.settings);
  }

  void beforeProcess(const Run& run, std::int64_t /*inputFrames*/) override {
    mask_ = &run.op;
    timeline_ = run.timeline;
  }

 private:
  // Null without a handler.
  template <class Answer>
  [[nodiscard]] Owned<Answer> ask(guint signal, const Input& frames) const {
    if (g_signal_has_handler_pending(owner(), signal, 0, FALSE) == FALSE) return nullptr;
    const StreamFormat& format = mask_->inputFormat();
    const Owned<GstBuffer> buffer = copyToBuffer(frames.data, frames.frames * format.frameBytes());
    buffer->offset = mask_->framesIn();
    buffer->offset_end = mask_->framesIn() + frames.frames;
    buffer->pts = timeline_.timeOf(mask_->framesIn(), format);
    buffer->duration = timeline_.timeOf(mask_->framesIn() + frames.frames, format) - buffer->pts;
    const Owned<GstSample> sample(
        gst_sample_new(buffer.get(), makeCaps({format}).get(), &timeline_.segment, nullptr));
    Answer* answer = nullptr;
    g_signal_emit(owner(), signal, 0, sample.get(), &answer);
    return Owned<Answer>(answer);
  }

  [[nodiscard]] std::vector<double> askForGains(const Input& frames) const {
    const Owned<GBytes> answer = ask<GBytes>(computeGainsSignal, frames);
    if (!answer) return {};
    return gainsIn(answer.get(), frames.frames * mask_->inputFormat().numbersPerFrame() / 2);
  }

  void askForSpectra(const Input& frames, const std::function<void(const void*)>& use) {
    Owned<GstBuffer> answer = ask<GstBuffer>(replaceSpectraSignal, frames);
    if (!answer) return use(frames.data);
    const StreamFormat& format = mask_->inputFormat();
    const std::size_t bytes = frames.frames * format.frameBytes();
    if (gst_buffer_get_size(answer.get()) != bytes) {
      throw FormatError("replace-spectra returned ", gst_buffer_get_size(answer.get()),
                        " bytes: it must return ", bytes, ", which are ", frames.frames, " x ",
                        format.channels, " x ", format.spectrum.bins,
                        " complex numbers in the sample's precision");
    }
    BufferSlice slice = sliceBehind(answer.get());
    BufferPtr uploaded;
    if (slice.buffer == nullptr || &slice.buffer->device() != &link()->device() ||
        !slice.buffer->isAligned(slice.offset, sampleBytes(format.type))) {
      uploaded = Buffer::upload(link(), {}, ReadMapping(answer.get()).bytes());
      slice = {uploaded.get(), 0, bytes};
    }
    const FinishIfThrown guard(link()->work());
    use(slice.buffer->readOnDevice(*link()) + slice.offset);
    slice.buffer->addReader(link()->work().record());
    lastAnswer_ = std::move(answer);
  }

  // To let go of an application's device memory is to wait for its readers, so that comes later.
  Owned<GstBuffer> lastAnswer_;

  // Of the call under way.
  const Operator* mask_ = nullptr;
  Timeline timeline_{};
};

}  // namespace

ElementInfo spectrumMaskElement() {
  return {
      .name = "cudaspectrummask",
      .typeName = "SpectrumMask",
      .title = "Spectrum mask",
      .classification = "Filter/Effect/Audio",
      .description = "Multiplies a complex spectrum by gains, or lets the application replace it",
      .inputs = {StreamKind::Spectrum},
      .outputs = {StreamKind::Spectrum},
      .properties = {kGains, kLocation},
      .create = createElement<SpectrumMaskElement>,
      .addSignals = addSignals};
}

}  // namespace cudadsp::gst
