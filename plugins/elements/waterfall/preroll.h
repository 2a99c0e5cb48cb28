#pragma once

#include <gst/gst.h>

namespace cudadsp::gst {

// An encoder holds a GAP back until its first frame. If that frame comes only at the end of the
// stream, the sink behind it keeps every other sink from starting, and a tee before them stalls. So
// where there are others, this tells the sinks behind an encoder downstream of `srcPad` not to wait
// for preroll. Call it before PAUSED.
void excuseSinksBehindEncoders(GstPad* srcPad);

}  // namespace cudadsp::gst
