// How the time of day of a capture gets from sigmfsrc to sigmfsink, through any elements between.
#pragma once

#include <gst/gst.h>

#include <memory>
#include <string>
#include <string_view>

#include "plugins/common/handles.h"

namespace cudadsp::gst {

using DateTime = std::unique_ptr<GDateTime, decltype(&g_date_time_unref)>;

// In the one form of ISO 8601 that SigMF allows. Empty for null.
inline std::string sigmfTextOf(const DateTime& time) {
  const DateTime utc(time ? g_date_time_to_utc(time.get()) : nullptr, g_date_time_unref);
  return utc ? Owned<gchar>(g_date_time_format(utc.get(), "%FT%T.%fZ")).get() : "";
}

// Not GST_TAG_DATE_TIME, which in other files tells when they were made or published.
inline constexpr std::string_view kDatetimeComment = "core:datetime=";

// It speaks of the sample that follows it.
inline GstEvent* makeDatetimeEvent(const std::string& datetime) {
  const std::string comment = std::string(kDatetimeComment) + datetime;
  return gst_event_new_tag(gst_tag_list_new(GST_TAG_EXTENDED_COMMENT, comment.c_str(), nullptr));
}

// In SigMF's form. Empty for any other event, and for a text that is no time or has no zone.
inline std::string datetimeIn(GstEvent* event) {
  if (GST_EVENT_TYPE(event) != GST_EVENT_TAG) return "";
  GstTagList* tags = nullptr;
  gst_event_parse_tag(event, &tags);
  const gchar* comment = "";
  gst_tag_list_peek_string_index(tags, GST_TAG_EXTENDED_COMMENT, 0, &comment);
  if (!std::string_view(comment).starts_with(kDatetimeComment)) return "";
  const std::string text = comment + kDatetimeComment.size();
  const std::string converted =
      sigmfTextOf({g_date_time_new_from_iso8601(text.c_str(), nullptr), g_date_time_unref});
  // One that has the form already may be finer than GLib's microseconds.
  const bool hasTheForm = !converted.empty() &&
                          text.starts_with(converted.substr(0, converted.size() - 1)) &&
                          text.ends_with('Z');
  return hasTheForm ? text : converted;
}

}  // namespace cudadsp::gst
