// Agreeing with the next element on how the output is stored.
#pragma once

#include <gst/gst.h>

#include <optional>

#include "plugins/common/caps.h"
#include "plugins/common/handles.h"

namespace cudadsp::gst {

// What the peer takes, within the pad's template.
Owned<GstCaps> peerCaps(GstPad* srcPad);
// The same, but throws a FormatError if that is nothing.
Owned<GstCaps> downstreamCaps(GstPad* srcPad);

// The best way to store `made` that `downstream` takes. A signal of floats stays that if it can,
// and else becomes integers; `type` leaves no such choice. Throws a FormatError that names the
// field in the way.
StoredFormat agreeOnOutput(const StreamFormat& made, std::optional<SampleType> type,
                           const StoredFormat& input, const GstCaps* downstream);

// Something that downstream takes, for a GAP before there is an operator to say what comes out.
Owned<GstCaps> standInCaps(const StreamFormat& input, const GstCaps* downstream);

}  // namespace cudadsp::gst
