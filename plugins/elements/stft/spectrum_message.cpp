#include "plugins/elements/stft/spectrum_message.h"

#include <span>
#include <vector>

namespace cudadsp::gst {
namespace {

// `type` is GST_TYPE_LIST or GST_TYPE_ARRAY. The caller passes the value on to an owner.
GValue sequenceOf(GType type, std::span<const float> numbers) {
  const auto append = type == GST_TYPE_LIST ? gst_value_list_append_and_take_value
                                            : gst_value_array_append_and_take_value;
  GValue sequence = G_VALUE_INIT;
  g_value_init(&sequence, type);
  for (const float number : numbers) {
    GValue item = G_VALUE_INIT;
    g_value_set_float(g_value_init(&item, G_TYPE_FLOAT), number);
    append(&sequence, &item);
  }
  return sequence;
}

GValue arrayOfChannels(std::span<const float> numbers, std::size_t bins) {
  GValue channels = G_VALUE_INIT;
  g_value_init(&channels, GST_TYPE_ARRAY);
  for (std::size_t first = 0; first < numbers.size(); first += bins) {
    GValue channel = sequenceOf(GST_TYPE_ARRAY, numbers.subspan(first, bins));
    gst_value_array_append_and_take_value(&channels, &channel);
  }
  return channels;
}

}  // namespace

Owned<GstStructure> makeSpectrumStructure(const Levels& levels, const SpectrumMessageStyle& style,
                                          const GstSegment& segment, GstClockTime timestamp) {
  const guint64 streamTime = gst_segment_to_stream_time(&segment, GST_FORMAT_TIME, timestamp);
  const guint64 runningTime = gst_segment_to_running_time(&segment, GST_FORMAT_TIME, timestamp);
  const guint64 end =
      GST_CLOCK_TIME_IS_VALID(streamTime) ? streamTime + style.interval : GST_CLOCK_TIME_NONE;
  Owned<GstStructure> structure(gst_structure_new("spectrum",                                  //
                                                  "endtime", G_TYPE_UINT64, end,               //
                                                  "timestamp", G_TYPE_UINT64, timestamp,       //
                                                  "stream-time", G_TYPE_UINT64, streamTime,    //
                                                  "running-time", G_TYPE_UINT64, runningTime,  //
                                                  "duration", G_TYPE_UINT64, style.interval,   //
                                                  "channels", G_TYPE_INT, levels.channels,     //
                                                  "bands", G_TYPE_INT, levels.bins, nullptr));
  gst_structure_set(structure.get(), "rate", G_TYPE_DOUBLE, style.rate, nullptr);
  if (style.centerFrequency) {
    gst_structure_set(structure.get(), "center-frequency", G_TYPE_DOUBLE, *style.centerFrequency,
                      nullptr);
  }
  const auto add = [&](const char* field, std::span<const float> numbers) {
    GValue value = style.multiChannel ? arrayOfChannels(numbers, levels.bins)
                                      : sequenceOf(GST_TYPE_LIST, numbers);
    gst_structure_take_value(structure.get(), field, &value);
    const Owned<GBytes> bytes(g_bytes_new(numbers.data(), numbers.size_bytes()));
    gst_structure_set(structure.get(), concat(field, "-bytes").c_str(), G_TYPE_BYTES, bytes.get(),
                      nullptr);
  };
  if (style.magnitude) {
    std::vector<float> magnitudes = levels.dbfs;
    for (float& level : magnitudes) level = kernels::stft::atLeast(level, style.threshold);
    add("magnitude", magnitudes);
  }
  if (!levels.phases.empty()) add("phase", levels.phases);
  return structure;
}

}  // namespace cudadsp::gst
