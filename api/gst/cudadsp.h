/* Device buffers in and out of a pipeline of cuda* elements. Call gst_init() first.
 *
 * A stream is a cudaStream_t, and NULL is the default stream. Device -1 is the host, where streams
 * mean nothing, so the same code runs on the CPU backend. Any thread may call any function. */
#pragma once

#include <gst/cudadsp-batch.h>
#include <gst/gst.h>

/* This is C, with GLib's names.
 * NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier,modernize-use-using) */
G_BEGIN_DECLS

/**
 * gst_cuda_dsp_buffer_get_device:
 * @buffer: a buffer
 *
 * Returns: the CUDA device on which @buffer can be read, or -1 for the host
 */
gint gst_cuda_dsp_buffer_get_device(GstBuffer* buffer);

/**
 * GstCudaDspReading:
 *
 * Access to a buffer's bytes where they lie, for work on one stream. It keeps the buffer alive.
 */
typedef struct _GstCudaDspReading GstCudaDspReading;

#define GST_TYPE_CUDA_DSP_READING (gst_cuda_dsp_reading_get_type())
GType gst_cuda_dsp_reading_get_type(void);

/**
 * gst_cuda_dsp_reading_new:
 * @buffer: (transfer none): a buffer
 * @stream: (nullable): a stream of the buffer's device, which must outlive the reading
 * @error: where to put the cause of a failure
 *
 * Holds later work on @stream back until @buffer is complete. It does not wait itself.
 *
 * Returns: (transfer full): the reading, or %NULL on failure
 */
GstCudaDspReading* gst_cuda_dsp_reading_new(GstBuffer* buffer, gpointer stream, GError** error);

/**
 * gst_cuda_dsp_reading_get_data:
 * @reading: a reading
 *
 * Returns: (transfer none) (nullable): the buffer's first byte on its device. Do not write there.
 */
gconstpointer gst_cuda_dsp_reading_get_data(const GstCudaDspReading* reading);

/**
 * gst_cuda_dsp_reading_ref:
 * @reading: a reading
 *
 * Returns: (transfer full): @reading
 */
GstCudaDspReading* gst_cuda_dsp_reading_ref(GstCudaDspReading* reading);

/**
 * gst_cuda_dsp_reading_unref:
 * @reading: (transfer full): a reading
 *
 * Dropping the last reference ends the reading. Work that is on the stream by then may still read
 * the data, since the memory is not used again before that work is complete.
 */
void gst_cuda_dsp_reading_unref(GstCudaDspReading* reading);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstCudaDspReading, gst_cuda_dsp_reading_unref)

/**
 * gst_cuda_dsp_sample_export_dlpack:
 * @sample: (transfer none): a sample with a buffer and caps
 * @stream: (nullable): as for gst_cuda_dsp_reading_new()
 * @error: where to put the cause of a failure
 *
 * Begins a reading, which the tensor's deleter ends. The shape is [frame][channel] for audio and
 * IQ, [frame][channel][bin] for spectra, and [frame][row][column][4] for pictures. Integer IQ has a
 * last axis of two.
 *
 * Returns: (transfer full) (nullable): a DLManagedTensor, or %NULL on failure
 */
gpointer gst_cuda_dsp_sample_export_dlpack(GstSample* sample, gpointer stream, GError** error);

/**
 * gst_cuda_dsp_sample_export_dlpack_versioned:
 * @sample: (transfer none): a sample with a buffer and caps
 * @stream: (nullable): as for gst_cuda_dsp_reading_new()
 * @error: where to put the cause of a failure
 *
 * As gst_cuda_dsp_sample_export_dlpack(), for DLPack 1. The tensor is marked as read-only.
 *
 * Returns: (transfer full) (nullable): a DLManagedTensorVersioned, or %NULL on failure
 */
gpointer gst_cuda_dsp_sample_export_dlpack_versioned(GstSample* sample, gpointer stream,
                                                     GError** error);

/**
 * GstCudaDspReleaseFunc:
 * @user_data: (closure): what was given with the function
 *
 * Says that nothing reads the wrapped memory any more. It may call CUDA.
 */
typedef void (*GstCudaDspReleaseFunc)(gpointer user_data);

/**
 * gst_cuda_dsp_buffer_new_wrapped:
 * @device: the CUDA device that holds @data, or -1 for the host
 * @data: (nullable): the first byte
 * @size: the number of bytes
 * @stream: (nullable): the stream of @device whose work so far completes @data
 * @release: (scope async) (closure user_data) (nullable): called once, also on failure
 * @user_data: for @release
 * @error: where to put the cause of a failure
 *
 * Makes a buffer of the caller's memory without a copy. The pipeline never writes to it, and the
 * caller must not before @release. The thread that frees the buffer waits until all work on the
 * memory is complete, and then calls @release.
 *
 * Returns: (transfer full): the buffer, or %NULL on failure
 */
GstBuffer* gst_cuda_dsp_buffer_new_wrapped(gint device, gconstpointer data, gsize size,
                                           gpointer stream, GstCudaDspReleaseFunc release,
                                           gpointer user_data, GError** error);

/**
 * gst_cuda_dsp_buffer_new_from_dlpack:
 * @tensor: (transfer full) (not nullable): a contiguous DLManagedTensorVersioned
 * @stream: (nullable): the stream whose work so far completes @tensor
 * @error: where to put the cause of a failure
 *
 * As gst_cuda_dsp_buffer_new_wrapped(), with the tensor's deleter as the release function.
 *
 * Returns: (transfer full): the buffer, or %NULL on failure
 */
GstBuffer* gst_cuda_dsp_buffer_new_from_dlpack(gpointer tensor, gpointer stream, GError** error);

/**
 * gst_cuda_dsp_event_new_reset_channel:
 * @channel: a channel's index
 *
 * Makes the event that turns one channel's past into silence in each element that it passes, and
 * leaves the other channels alone. It keeps its place among the buffers.
 *
 * Returns: (transfer full): the event
 */
GstEvent* gst_cuda_dsp_event_new_reset_channel(gint channel);

/**
 * gst_cuda_dsp_event_new_end_run:
 *
 * Makes the event that marks the end of a clip. Each element puts out what it holds, passes the
 * event on with any fields that were added to it, and starts afresh.
 *
 * Returns: (transfer full): the event
 */
GstEvent* gst_cuda_dsp_event_new_end_run(void);

G_END_DECLS
/* NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier,modernize-use-using) */
