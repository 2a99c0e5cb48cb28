/* The meta that says whose frames are whose in a batch from cudabatch. */
#pragma once

#include <gst/gst.h>

/* This is C, with GLib's names.
 * NOLINTBEGIN(readability-identifier-naming,modernize-use-using,performance-enum-size) */
G_BEGIN_DECLS

/**
 * GstCudaDspSpanFlags:
 * @GST_CUDA_DSP_SPAN_DISCONT: the frames do not follow on the stream's last: they are its first,
 *   or come after a hole or a flush
 * @GST_CUDA_DSP_SPAN_LAST: the stream has ended, and has no frames after these
 */
typedef enum { /*< flags >*/
               GST_CUDA_DSP_SPAN_DISCONT = 1 << 0,
               GST_CUDA_DSP_SPAN_LAST = 1 << 1,
} GstCudaDspSpanFlags;

/**
 * GstCudaDspSpan:
 * @stream: counts the pads that were requested, so it tells the users of one slot apart
 * @time: the timestamp of the first frame in the stream's own segment, if there is a frame
 * @offset: the frames that the stream's run had before these
 * @slot: the number of the stream's pad
 * @first: the buffer's frame at which the span begins
 * @frames: how many frames are valid, which may be none
 * @flags: a mask of #GstCudaDspSpanFlags
 *
 * Frames of one stream in one buffer of a batch.
 */
typedef struct {
  guint64 stream;
  guint64 time;
  guint64 offset;
  guint32 slot;
  guint32 first;
  guint32 frames;
  guint32 flags;
} GstCudaDspSpan;

/**
 * GstCudaDspBatchMeta:
 * @meta: the parent
 * @slots: the equal groups into which the buffer's channels fall
 * @spans: an array of #GstCudaDspSpan, in the order of slots
 *
 * Each slot that is in use has a span, and more than one if its frames have a break. Frames that
 * lie in no span mean nothing.
 */
typedef struct {
  GstMeta meta;
  guint slots;
  GBytes* spans;
} GstCudaDspBatchMeta;

#define GST_CUDA_DSP_BATCH_META_API_TYPE (gst_cuda_dsp_batch_meta_api_get_type())
GType gst_cuda_dsp_batch_meta_api_get_type(void);

/**
 * gst_cuda_dsp_buffer_get_batch_meta:
 * @buffer: a buffer
 *
 * Returns: (transfer none) (nullable): the meta, or %NULL if @buffer is no batch
 */
GstCudaDspBatchMeta* gst_cuda_dsp_buffer_get_batch_meta(GstBuffer* buffer);

/**
 * gst_cuda_dsp_buffer_add_batch_meta:
 * @buffer: a writable buffer
 * @slots: the number of slots
 * @spans: (transfer none): an array of #GstCudaDspSpan
 *
 * Returns: (transfer none): the meta
 */
GstCudaDspBatchMeta* gst_cuda_dsp_buffer_add_batch_meta(GstBuffer* buffer, guint slots,
                                                        GBytes* spans);

/**
 * gst_cuda_dsp_batch_meta_get_spans:
 * @meta: a meta
 * @count: (out): how many there are
 *
 * Returns: (transfer full) (array length=count): a copy of the spans, to be freed with g_free()
 */
GstCudaDspSpan* gst_cuda_dsp_batch_meta_get_spans(const GstCudaDspBatchMeta* meta, gsize* count);

G_END_DECLS
/* NOLINTEND(readability-identifier-naming,modernize-use-using,performance-enum-size) */
