#include "plugins/elements/waterfall/picture_outlet.h"

#include <algorithm>
#include <utility>

#include "plugins/base/planes.h"

namespace cudadsp::gst {

std::int64_t PictureOutlet::skipLate(std::int64_t pictures) {
  const GstSegment* segment = &timeline().segment;
  for (late_ = 0; late_ < pictures; ++late_) {
    const GstClockTime start = timeline().timeOf(position() + late_, format().stream);
    const GstClockTime end = timeline().timeOf(position() + late_ + 1, format().stream);
    if (gst_segment_to_running_time(segment, GST_FORMAT_TIME, end) > lateBefore_) break;
    GstMessage* message = gst_message_new_qos(
        GST_OBJECT_PARENT(pad()), FALSE,
        gst_segment_to_running_time(segment, GST_FORMAT_TIME, start),
        gst_segment_to_stream_time(segment, GST_FORMAT_TIME, start), start, end - start);
    gst_message_set_qos_stats(message, GST_FORMAT_BUFFERS, framesPushed(), ++dropped_);
    gst_element_post_message(GST_PAD_PARENT(pad()), message);
  }
  return position() + late_;
}

void PictureOutlet::place(std::int64_t frame, const Timeline& next, const Placement& placement) {
  if (!segmentBegan_ || gst_segment_is_equal(&next.segment, &timeline().segment) == FALSE) {
    segmentBegan_ = next.anchor;
  }
  Outlet::place(frame, next, placement);
}

GstFlowReturn PictureOutlet::push(Owned<GstBuffer> buffer, std::int64_t first,
                                  std::int64_t frames) {
  if (still_) {
    const GstClockTime start = std::min(segmentBegan_.value_or(signalEnd_), signalEnd_);
    return pushStamped(std::move(buffer), {start, signalEnd_}, frames);
  }
  const std::int64_t late = std::exchange(late_, 0);
  if (late == 0) return Outlet::push(std::move(buffer), first, frames);
  skip(late);
  if (late == frames) return GST_FLOW_OK;
  return Outlet::push(framesOf(buffer.get(), format(), late, frames - late), first + late,
                      frames - late);
}

void PictureOutlet::endRun(GstClockTime signalEnd) {
  signalEnd_ = signalEnd;
  late_ = 0;
  Outlet::endRun(signalEnd);
}

void PictureOutlet::flush() {
  lateBefore_ = 0;
  segmentBegan_.reset();
  Outlet::flush();
}

}  // namespace cudadsp::gst
