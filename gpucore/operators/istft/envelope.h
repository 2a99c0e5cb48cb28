#pragma once

#include <cstdint>
#include <vector>

#include "gpucore/format/stream_format.h"

namespace cudadsp {

// The least-squares inverse divides each sample by the sum of the squared windows that cover it.
// Within a run that sum repeats every hop, so it is folded into the window; gains mend the ends.
// A gain of 0 marks a sample that no slice gave any weight.
class Envelope {
 public:
  // Throws a FormatError if some samples within a run would have no weight.
  Envelope(const SpectrumFormat& spectrum, Precision precision);

  [[nodiscard]] std::vector<double> synthesisWindow() const;
  // For the size - hop samples from the start of a run's first slice.
  [[nodiscard]] std::vector<double> headGains() const;
  // For the samples from `first` to the end of the last of that many slices, counted within it.
  [[nodiscard]] std::vector<double> tailGains(std::int64_t slices, std::size_t first) const;

 private:
  [[nodiscard]] double gain(std::size_t offset, double sum) const;

  std::size_t hop_;
  std::vector<double> window_;
  std::vector<double> steady_;  // one hop of the sum
  double negligible_;
};

}  // namespace cudadsp
