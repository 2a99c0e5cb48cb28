#include "plugins/common/messages.h"

#include <new>

#include "gpucore/error.h"

GST_DEBUG_CATEGORY(gst_cuda_dsp_debug);

namespace cudadsp::gst {
namespace {

struct ErrorCode {
  GQuark domain;
  int code;
};

ErrorCode codeOf(const std::exception& error) {
  if (dynamic_cast<const SettingError*>(&error) != nullptr) {
    return {GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_SETTINGS};
  }
  if (dynamic_cast<const FileError*>(&error) != nullptr) {
    return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ};
  }
  if (dynamic_cast<const FormatError*>(&error) != nullptr) {
    return {GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT};
  }
  if (dynamic_cast<const DeviceError*>(&error) != nullptr) {
    return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED};
  }
  return {GST_CORE_ERROR, GST_CORE_ERROR_FAILED};
}

const char* textOf(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "the host is out of memory"
                                                                : error.what();
}

void post(GstElement* element, GstMessageType type, ErrorCode code, const char* text) {
  // The text may quote a user's file, and a message must be UTF-8.
  gst_element_message_full(element, type, code.domain, code.code, g_utf8_make_valid(text, -1),
                           nullptr, __FILE__, GST_FUNCTION, __LINE__);
}

}  // namespace

void initLogging() {
  GST_DEBUG_CATEGORY_INIT(gst_cuda_dsp_debug, "cudadsp", 0, "GPU signal processing");
}

void postError(GstElement* element, const std::exception& error) noexcept {
  post(element, GST_MESSAGE_ERROR, codeOf(error), textOf(error));
}

void setError(GError** target, const std::exception& error) noexcept {
  const ErrorCode code = codeOf(error);
  g_set_error_literal(target, code.domain, code.code, textOf(error));
}

void postWarning(GstElement* element, const std::string& text) noexcept {
  post(element, GST_MESSAGE_WARNING, {GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED}, text.c_str());
}

void warnIfStarted(GstElement* element, const char* property) {
  GST_OBJECT_LOCK(element);
  const bool started = GST_STATE(element) > GST_STATE_READY;
  GST_OBJECT_UNLOCK(element);
  if (!started) return;
  postWarning(element, concat(property, ": the new value applies when the element next starts"));
}

}  // namespace cudadsp::gst
