// What a spectrum's values mean in decibels, and which of those the colours should span.
#pragma once

#include <optional>
#include <span>

#include "gpucore/format/stream_format.h"
#include "gpucore/operators/waterfall/frequency_axis.h"

namespace cudadsp::waterfall {

inline constexpr Range<double> kDbRange{-500, 500};

struct LevelUnit {
  const char* name;
  DbScale scale;
  double silenceDb;
};

// Unscaled transforms read in dBFS too, so that a picture does not depend on `output`.
LevelUnit levelUnitOf(const StreamFormat& format, const FrequencyAxis& axis);

struct DbSpan {
  double lowest = 0;
  double highest = 0;

  bool operator==(const DbSpan&) const = default;
};

// An end that is not given is automatic.
struct DbLimits {
  std::optional<double> lowest;
  std::optional<double> highest;

  bool operator==(const DbLimits&) const = default;
  void validate() const;
};

// From the noise floor to the peak of a LevelCount's histogram. Stays with the ends of `shown`
// while they are nearly right, so that a moving picture does not flicker.
DbSpan chooseLevels(std::span<const unsigned> histogram, double silenceDb, const DbLimits& limits,
                    const std::optional<DbSpan>& shown);

// Goes beyond each automatic end of the colours, so that a trace shows the noise and the peak
// whole.
DbSpan traceLevelsFor(DbSpan colours, const DbLimits& limits);

}  // namespace cudadsp::waterfall
