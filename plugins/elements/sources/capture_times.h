// The times of a recording's frames, whose rate may change from one capture to the next.
#pragma once

#include <gst/gst.h>

#include <cstdint>
#include <vector>

#include "gpucore/files/sigmf.h"

namespace cudadsp::gst {

class CaptureTimes {
 public:
  explicit CaptureTimes(const SigmfRecording& recording);

  [[nodiscard]] GstClockTime timeOf(std::int64_t frame) const;
  // The nearest one.
  [[nodiscard]] std::int64_t frameAt(GstClockTime time) const;
  [[nodiscard]] bool answerConvertQuery(GstQuery* query) const;

 private:
  // Captures in a row that have one rate.
  struct Stretch {
    std::int64_t firstFrame;
    GstClockTime start;
    StreamFormat stream;
  };

  std::vector<Stretch> stretches_;
  std::size_t frameBytes_;
};

}  // namespace cudadsp::gst
