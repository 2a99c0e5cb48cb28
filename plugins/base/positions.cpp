#include "plugins/base/positions.h"

#include <algorithm>

#include "plugins/base/pads.h"
#include "plugins/base/timeline.h"
#include "plugins/common/caps.h"

namespace cudadsp::gst {
namespace {

std::optional<StreamFormat> formatOn(GstPad* pad) {
  const Owned<GstCaps> caps(gst_pad_get_current_caps(pad));
  return caps ? std::optional(parseCaps(caps.get()).stream) : std::nullopt;
}

// A position and a duration query differ only in the functions that handle them.
bool answerByWayOfTime(GstPad* srcPad, GstObject* parent, GstQuery* query) {
  const bool position = GST_QUERY_TYPE(query) == GST_QUERY_POSITION;
  GstFormat format = GST_FORMAT_UNDEFINED;
  (position ? gst_query_parse_position : gst_query_parse_duration)(query, &format, nullptr);
  if (format != GST_FORMAT_DEFAULT) return gst_pad_query_default(srcPad, parent, query) != FALSE;
  const auto ask = position ? gst_pad_query_position : gst_pad_query_duration;
  const std::optional<StreamFormat> output = formatOn(srcPad);
  gint64 time = -1;
  if (!output || ask(srcPad, GST_FORMAT_TIME, &time) == FALSE) return false;
  (position ? gst_query_set_position : gst_query_set_duration)(
      query, format, time < 0 ? -1 : framesIn(static_cast<GstClockTime>(time), *output));
  return true;
}

}  // namespace

std::optional<gint64> Units::convert(GstFormat from, gint64 value, GstFormat to) const {
  for (const GstFormat format : {from, to}) {
    if (format != GST_FORMAT_TIME && format != GST_FORMAT_DEFAULT && format != GST_FORMAT_BYTES) {
      return std::nullopt;
    }
  }
  if (value < 0 || from == to) return value;
  const auto bytes = static_cast<gint64>(frameBytes);
  const gint64 frames = from == GST_FORMAT_TIME ? framesIn(static_cast<GstClockTime>(value), stream)
                        : from == GST_FORMAT_BYTES ? value / bytes
                                                   : value;
  if (to == GST_FORMAT_BYTES) return std::min(frames, G_MAXINT64 / bytes) * bytes;
  return to == GST_FORMAT_TIME ? static_cast<gint64>(durationOf(frames, stream)) : frames;
}

bool Units::answerConvertQuery(GstQuery* query) const {
  GstFormat from = GST_FORMAT_UNDEFINED;
  GstFormat to = GST_FORMAT_UNDEFINED;
  gint64 value = 0;
  gst_query_parse_convert(query, &from, &value, &to, nullptr);
  const std::optional<gint64> converted = convert(from, value, to);
  if (converted) gst_query_set_convert(query, from, value, to, *converted);
  return converted.has_value();
}

bool answerInOutputFrames(GstPad* srcPad, GstObject* parent, GstQuery* query) {
  switch (GST_QUERY_TYPE(query)) {
    case GST_QUERY_POSITION:
    case GST_QUERY_DURATION:
      return answerByWayOfTime(srcPad, parent, query);
    case GST_QUERY_CONVERT: {
      const Owned<GstCaps> caps(gst_pad_get_current_caps(srcPad));
      if (!caps) return false;
      const StoredFormat output = parseCaps(caps.get());
      return Units{output.stream, output.frameBytes()}.answerConvertQuery(query);
    }
    default:
      return gst_pad_query_default(srcPad, parent, query) != FALSE;
  }
}

bool seekInOutputFrames(GstPad* srcPad, GstObject* parent, GstEvent* seek) {
  double rate = 1;
  GstFormat format = GST_FORMAT_UNDEFINED;
  GstSeekFlags flags = GST_SEEK_FLAG_NONE;
  GstSeekType startType = GST_SEEK_TYPE_NONE;
  GstSeekType stopType = GST_SEEK_TYPE_NONE;
  gint64 start = 0;
  gint64 stop = 0;
  gst_event_parse_seek(seek, &rate, &format, &flags, &startType, &start, &stopType, &stop);
  if (format != GST_FORMAT_DEFAULT) {
    return gst_pad_event_default(srcPad, parent, gst_event_ref(seek)) != FALSE;
  }
  const std::optional<StreamFormat> output = formatOn(srcPad);
  if (!output) return false;
  const auto timeOf = [&](GstSeekType type, gint64 frames) {
    if (frames >= 0) return static_cast<gint64>(durationOf(frames, *output));
    if (type != GST_SEEK_TYPE_END) return gint64{-1};
    return -static_cast<gint64>(durationOf(-std::max(frames, -G_MAXINT64), *output));
  };
  GstEvent* inTime = gst_event_new_seek(rate, GST_FORMAT_TIME, flags, startType,
                                        timeOf(startType, start), stopType, timeOf(stopType, stop));
  if (inTime == nullptr) return false;
  return gst_pad_event_default(srcPad, parent, withSeqnumOf(seek, inTime).release()) != FALSE;
}

bool seeksBackwards(GstEvent* event) {
  double rate = 1;
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEEK) {
    gst_event_parse_seek(event, &rate, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  }
  return rate < 0;
}

}  // namespace cudadsp::gst
