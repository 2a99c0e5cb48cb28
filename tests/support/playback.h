#pragma once

#include <gst/gst.h>

#include <string>
#include <vector>

#include "plugins/common/handles.h"

namespace cudadsp::test {

// A whole pipeline that ends in an appsink, for what a harness cannot do: prerolling and seeking.
class Playback {
 public:
  struct Piece {
    GstClockTime time;
    GstClockTime duration;
    bool discont;
    std::string caps;
    std::string bytes;
  };

  // Goes to PAUSED, and waits for that.
  explicit Playback(const std::string& description);
  Playback(const Playback&) = delete;
  Playback& operator=(const Playback&) = delete;
  ~Playback();

  [[nodiscard]] GstElement* pipeline() const { return pipeline_.get(); }
  // -1 if it is unknown.
  [[nodiscard]] gint64 duration(GstFormat format = GST_FORMAT_TIME) const;
  // Flushes.
  [[nodiscard]] bool seek(gint64 start, gint64 stop = -1, GstFormat format = GST_FORMAT_TIME,
                          double rate = 1) const;
  // Plays to the end, and pauses again.
  [[nodiscard]] std::vector<Piece> play() const;
  // The text of the first such message that is on the bus, or "".
  [[nodiscard]] std::string message(GstMessageType type) const;

 private:
  gst::Owned<GstElement> pipeline_;
};

std::string joined(const std::vector<Playback::Piece>& pieces);
// Seeded, and with no short period.
std::string randomBytes(std::size_t count);

}  // namespace cudadsp::test
