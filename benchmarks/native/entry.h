// What the C entry points share.
#pragma once

#include <gst/gst.h>

#include <cstdint>
#include <exception>
#include <string>

#include "gpucore/error.h"
#include "plugins/common/handles.h"

namespace cudadsp::bench {

inline std::string& lastError() {
  static std::string text;
  return text;
}

// Returns body(), or -1 with the reason in lastError.
template <class Body>
std::int64_t entry(Body body) noexcept {
  try {
    return body();
  } catch (const std::exception& error) {
    lastError() = error.what();
    return -1;
  }
}

// One element, or a bin of several.
inline gst::Owned<GstElement> parseElements(const char* description) {
  GError* error = nullptr;
  GstElement* element = gst_parse_bin_from_description_full(
      description, TRUE, nullptr, GST_PARSE_FLAG_NO_SINGLE_ELEMENT_BINS, &error);
  if (error != nullptr) throw Error(gst::Owned<GError>(error)->message);
  return gst::Owned<GstElement>(GST_ELEMENT(gst_object_ref_sink(element)));
}

inline gst::Owned<GstCaps> parseCapsText(const char* text) {
  gst::Owned<GstCaps> caps(gst_caps_from_string(text));
  if (!caps) throw Error("these are not caps: ", text);
  return caps;
}

}  // namespace cudadsp::bench
