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
  Leveller* leveller = nullptr;  // if there is one, the detector has it measure all IQ
};

// The frames in a block of the detector's own, or 1.
int alignmentFor(const DemodSettings& settings, double rate);
// FM's treble cut, which may have no sections.
Sos deemphasisFor(const DetectorSetup& setup);

// For fm, am and iq.
std::unique_ptr<Operator> makeSampleDetector(const DetectorSetup& setup);
std::unique_ptr<Operator> makeSidebandDetector(const DetectorSetup& setup);
std::unique_ptr<Operator> makeStereoDecoder(const DetectorSetup& setup);

}  // namespace cudadsp::demod
