#pragma once

#include <gst/gst.h>

namespace cudadsp::gst {

// An application stops its pipeline when it sees an error, which would discard what a file job has
// gathered. From now on, the error of an element upstream of `sinkPad` reaches the bus only after
// that pad has had a drain query.
void drainBeforeUpstreamErrors(GstPad* sinkPad);

}  // namespace cudadsp::gst
