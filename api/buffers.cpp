#include <gst/cudadsp.h>

#include <optional>

#include "api/fence.h"
#include "gpucore/error.h"
#include "gpucore/runtime/interop.h"
#include "plugins/common/end_run_event.h"
#include "plugins/common/memory.h"
#include "plugins/common/reset_channel_event.h"

using namespace cudadsp;
using namespace cudadsp::gst;

struct _GstCudaDspReading {
 public:
  _GstCudaDspReading(GstBuffer* buffer, void* stream) : buffer_(gst_buffer_ref(buffer)) {
    if (gst_cuda_dsp_buffer_get_device(buffer) < 0) {
      data = onHost_.emplace(buffer).bytes().data();
      return;
    }
    const BufferSlice slice = sliceBehind(buffer);
    Link& link = onCard_.emplace(slice.buffer->device(), onStream(stream));
    data = slice.buffer->readOnDevice(link, Buffer::Reach::DeviceOnly) + slice.offset;
  }
  _GstCudaDspReading(const _GstCudaDspReading&) = delete;
  _GstCudaDspReading& operator=(const _GstCudaDspReading&) = delete;

  ~_GstCudaDspReading() {
    if (!onCard_) return;
    try {
      sliceBehind(buffer_.get()).buffer->addReader(onCard_->work().record());
    } catch (const DeviceError& error) {
      GST_ERROR("cannot note the end of a reading: %s", error.what());
      onCard_->work().finishQuietly();
    }
  }

  const std::byte* data = nullptr;
  std::atomic<int> references = 1;

 private:
  Owned<GstBuffer> buffer_;
  std::optional<ReadMapping> onHost_;
  std::optional<Link> onCard_;
};

G_DEFINE_BOXED_TYPE(GstCudaDspReading, gst_cuda_dsp_reading, gst_cuda_dsp_reading_ref,
                    gst_cuda_dsp_reading_unref)

gint gst_cuda_dsp_buffer_get_device(GstBuffer* buffer) {
  g_return_val_if_fail(GST_IS_BUFFER(buffer), -1);
  const Buffer* behind = sliceBehind(buffer).buffer;
  return behind != nullptr ? cardIndex(behind->device()) : -1;
}

GstCudaDspReading* gst_cuda_dsp_reading_new(GstBuffer* buffer, gpointer stream, GError** error) {
  g_return_val_if_fail(GST_IS_BUFFER(buffer), nullptr);
  return nullOnError(error, [&] { return new GstCudaDspReading(buffer, stream); });
}

gconstpointer gst_cuda_dsp_reading_get_data(const GstCudaDspReading* reading) {
  g_return_val_if_fail(reading != nullptr, nullptr);
  return reading->data;
}

GstCudaDspReading* gst_cuda_dsp_reading_ref(GstCudaDspReading* reading) {
  g_return_val_if_fail(reading != nullptr, nullptr);
  ++reading->references;
  return reading;
}

void gst_cuda_dsp_reading_unref(GstCudaDspReading* reading) {
  g_return_if_fail(reading != nullptr);
  if (--reading->references == 0) delete reading;
}

// NOLINTBEGIN(readability-identifier-naming): the header's names
GstBuffer* gst_cuda_dsp_buffer_new_wrapped(gint device, gconstpointer data, gsize size,
                                           gpointer stream, GstCudaDspReleaseFunc release,
                                           gpointer user_data, GError** error) {
  using Loan = std::shared_ptr<const void>;
  return nullOnError(error, [&] {
    Loan loan(data, [=](const void* /*data*/) {
      if (release != nullptr) release(user_data);
    });
    if (size == 0) return gst_buffer_new();
    if (data == nullptr) throw FormatError("a null pointer has no ", size, " bytes to wrap");
    if (device == -1) {
      return gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, const_cast<void*>(data), size, 0,
                                         size, new Loan(std::move(loan)),
                                         [](gpointer held) { delete static_cast<Loan*>(held); });
    }
    Device& card = cudaDevice(device);
    requireOnCard(card, data, size);
    const auto link = std::make_shared<Link>(card, onStream(stream));
    BufferPtr borrowed = Buffer::borrow(link, std::move(loan), size);
    return wrapBuffer(makeAllocator(link).get(), std::move(borrowed)).release();
  });
}
// NOLINTEND(readability-identifier-naming)

GstEvent* gst_cuda_dsp_event_new_end_run() { return makeEndRunEvent(); }

GstEvent* gst_cuda_dsp_event_new_reset_channel(gint channel) {
  return makeResetChannelEvent(channel);
}
