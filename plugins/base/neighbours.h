// What an element needs to know about the pipeline around it.
#pragma once

#include <gst/gst.h>

#include <functional>
#include <optional>
#include <string>

#include "plugins/common/handles.h"

namespace cudadsp::gst {

// Shows `visit` each element beyond `pad`, on every branch, with the pad by which the walk reaches
// it. The walk goes on through an element if `visit` returns true.
void walkFrom(GstPad* pad, const std::function<bool(GstElement*, GstPad*)>& visit);

Owned<GstElement> pipelineOf(GstElement* element);
bool isMadeBy(GstElement* element, const char* name);
bool isOurs(GstElement* element);
bool isEncoder(GstElement* element);
bool feedsAnEncoder(GstPad* srcPad);
bool hasLiveSource(GstPad* sinkPad);
// Whether an element upstream can put one stream after another, as concat and playbin do.
bool followsAJoin(GstPad* sinkPad);

// One buffer of a stream, for the limits of a queue.
struct BufferSize {
  GstClockTime duration;
  std::size_t bytes;
};

// The name of an element downstream that would wait for `owner`'s output while a branch beside
// `owner` fills its queues and so stops their common source.
std::optional<std::string> findStarvedMixer(GstPad* sinkPad, GstPad* srcPad, GstClockTime latency,
                                            const BufferSize& buffer);

}  // namespace cudadsp::gst
