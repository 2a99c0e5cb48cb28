// The fields that only spectrum caps have.
#pragma once

#include <gst/gst.h>

#include "gpucore/format/stream_format.h"
#include "plugins/common/caps_fields.h"

namespace cudadsp::gst {

SpectrumFormat readSpectrumFields(const CapsFields& fields, bool complex);
void writeSpectrumFields(GstStructure* structure, const SpectrumFormat& spectrum);

}  // namespace cudadsp::gst
