// What turns IQ into audio in each mode, before any squelch or gain.
#pragma once

#include <memory>

#include "gpucore/design/sos.h"
#include "gpucore/operators/demodulator.h"

namespace cudadsp::demod {

struct DetectorSetup {
  Queue& queue;
  const StreamFormat& input;
  const StreamFormat& output;
  const DemodSettings& settings;
};

// For fm, fm-stereo, am and iq.
std::unique_ptr<Operator> makeSampleDetector(const DetectorSetup& setup);
std::unique_ptr<Operator> makeSidebandDetector(const DetectorSetup& setup);

// From a broadcast's multiplex signal to left and right, which also pass through `deemphasis`.
std::unique_ptr<Operator> makeStereoDecoder(const DetectorSetup& setup, const Sos& deemphasis);

}  // namespace cudadsp::demod
