// Errors and warnings on the bus, and the fence that keeps exceptions out of C.
#pragma once

#include <gst/gst.h>

#include <exception>
#include <string>

#include "gpucore/error.h"

GST_DEBUG_CATEGORY_EXTERN(gst_cuda_dsp_debug);
#define GST_CAT_DEFAULT gst_cuda_dsp_debug

namespace cudadsp::gst {

// The plugin and the C API both call it, since either may be the first to log.
void initLogging();

// The kind of exception picks the error's domain and code.
void postError(GstElement* element, const std::exception& error) noexcept;
// The same for a caller of the C API. `target` may be null.
void setError(GError** target, const std::exception& error) noexcept;
void postWarning(GstElement* element, const std::string& text) noexcept;
// For a change to a Change::AtStart property.
void warnIfStarted(GstElement* element, const char* property);

// Returns body(). If that throws, posts the error and returns `onError`.
template <class Result, class Body>
Result guarded(GstElement* element, Result onError, Body body) noexcept {
  try {
    return body();
  } catch (const std::exception& error) {
    postError(element, error);
    return onError;
  }
}

// A setting that is refused while playing must not stop the stream. Returns whether it was taken.
template <class Apply>
bool warnIfRefused(GstElement* owner, Apply apply) {
  try {
    apply();
    return true;
  } catch (const DeviceError&) {
    throw;
  } catch (const Error& error) {
    postWarning(owner, concat(error.what(), "; the previous settings stay in effect"));
    return false;
  }
}

}  // namespace cudadsp::gst
