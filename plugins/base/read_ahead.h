#pragma once

#include <gst/gst.h>

#include <cstddef>
#include <deque>
#include <variant>

#include "plugins/base/stream.h"

namespace cudadsp::gst {

// Stands before a Stream, and keeps the start of a file job while the card opens, so that upstream
// reads and decodes meanwhile. The Stream gets the same calls, only later.
class ReadAhead {
 public:
  explicit ReadAhead(Stream& stream) : stream_(stream) {}

  GstFlowReturn chain(Owned<GstBuffer> buffer);
  bool handle(Owned<GstEvent> event);
  void answer(Survey& survey);
  void release();

 private:
  // About what a fast disk gives in that time.
  static constexpr std::size_t kMostBytes = std::size_t{256} << 20;

  bool mayKeep();
  Owned<GstBuffer> packed(Owned<GstBuffer> buffer);
  GstFlowReturn catchUp(GstFlowReturn flow);

  Stream& stream_;
  std::deque<std::variant<Owned<GstBuffer>, Owned<GstEvent>>> kept_;
  std::size_t bytes_ = 0;
  Owned<GstBuffer> pages_;
  std::byte* pagesData_ = nullptr;
  std::size_t pagesUsed_ = 0;
  bool isOver_ = false;
};

}  // namespace cudadsp::gst
