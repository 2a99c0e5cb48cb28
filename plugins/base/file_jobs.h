// Tells a job on files, in which nobody waits for any particular buffer, from all other pipelines.
#pragma once

#include <gst/gst.h>

#include <cstdint>

namespace cudadsp::gst {

enum class Gathering : std::uint8_t {
  Never,
  // Beside other branches, whose queues would fill while ours gathered its first block.
  InGrowingBlocks,
  AtOnce,
};

Gathering gatheringFor(GstPad* sinkPad, GstPad* srcPad);

// Whether everything beyond `srcPad` does the same with large buffers as with small ones. Many
// stock elements do not: splitmuxsink and cutter decide once for each, and vorbisenc overflows its
// stack.
bool takesBlocks(GstPad* srcPad);

// Whether the sources of the element's pipeline will wait for it, as no live one does. This is
// known before the pipeline is linked.
bool sourcesCanWait(GstElement* element);

// From the moment that the application asks a playing pipeline to pause, until it has.
bool pipelineIsPausing(GstElement* element);

}  // namespace cudadsp::gst
