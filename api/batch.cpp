#include <array>

#include "gst/cudadsp-batch.h"

namespace {

GstCudaDspBatchMeta* asBatchMeta(GstMeta* meta) {
  return reinterpret_cast<GstCudaDspBatchMeta*>(meta);
}

gboolean initMeta(GstMeta* meta, gpointer /*parameters*/, GstBuffer* /*buffer*/) {
  asBatchMeta(meta)->slots = 0;
  asBatchMeta(meta)->spans = nullptr;
  return TRUE;
}

void freeMeta(GstMeta* meta, GstBuffer* /*buffer*/) { g_bytes_unref(asBatchMeta(meta)->spans); }

// The spans would be wrong for a part of the buffer.
gboolean transformMeta(GstBuffer* target, GstMeta* meta, GstBuffer* /*source*/, GQuark type,
                       gpointer data) {
  if (!GST_META_TRANSFORM_IS_COPY(type)) return FALSE;
  if (static_cast<GstMetaTransformCopy*>(data)->region == FALSE) {
    gst_cuda_dsp_buffer_add_batch_meta(target, asBatchMeta(meta)->slots, asBatchMeta(meta)->spans);
  }
  return TRUE;
}

}  // namespace

GType gst_cuda_dsp_batch_meta_api_get_type() {
  static std::array<const gchar*, 1> tags{};
  static const GType type = gst_meta_api_type_register("GstCudaDspBatchMetaAPI", tags.data());
  return type;
}

GstCudaDspBatchMeta* gst_cuda_dsp_buffer_get_batch_meta(GstBuffer* buffer) {
  return asBatchMeta(gst_buffer_get_meta(buffer, GST_CUDA_DSP_BATCH_META_API_TYPE));
}

GstCudaDspBatchMeta* gst_cuda_dsp_buffer_add_batch_meta(GstBuffer* buffer, guint slots,
                                                        GBytes* spans) {
  static const GstMetaInfo* const info =
      gst_meta_register(GST_CUDA_DSP_BATCH_META_API_TYPE, "GstCudaDspBatchMeta",
                        sizeof(GstCudaDspBatchMeta), initMeta, freeMeta, transformMeta);
  GstCudaDspBatchMeta* meta = asBatchMeta(gst_buffer_add_meta(buffer, info, nullptr));
  if (meta == nullptr) return nullptr;
  meta->slots = slots;
  meta->spans = g_bytes_ref(spans);
  return meta;
}

GstCudaDspSpan* gst_cuda_dsp_batch_meta_get_spans(const GstCudaDspBatchMeta* meta, gsize* count) {
  gsize bytes = 0;
  const void* spans = g_bytes_get_data(meta->spans, &bytes);
  *count = bytes / sizeof(GstCudaDspSpan);
  return static_cast<GstCudaDspSpan*>(g_memdup2(spans, bytes));
}
