// Caps to stream formats and back.
#pragma once

#include <gst/gst.h>

#include <span>
#include <vector>

#include "gpucore/format/stored_format.h"
#include "plugins/common/handles.h"

namespace cudadsp::gst {

// Throws a FormatError that names the field, the value and the rule.
StoredFormat parseCaps(const GstCaps* caps);
Owned<GstCaps> makeCaps(const StoredFormat& format);

// Each way that caps can name to pack the numbers of `stream`, the plain one first.
std::vector<StoredFormat> waysToStore(const StreamFormat& stream);

// Every format of those kinds, for a pad template.
Owned<GstCaps> templateCaps(std::span<const StreamKind> kinds);

// The input that suits what is wanted downstream, best first, when `keptFields` pass unchanged.
Owned<GstCaps> inputCapsFor(const GstCaps* downstream, std::span<const StreamKind> inputs,
                            std::span<const char* const> keptFields);

}  // namespace cudadsp::gst
