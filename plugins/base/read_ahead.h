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
  ReadAhead(GstPad* sinkPad, GstPad* srcPad, Stream& stream)
      : sinkPad_(sinkPad), srcPad_(srcPad), stream_(stream) {}

  GstFlowReturn chain(Owned<GstBuffer> buffer);
  bool handle(Owned<GstEvent> event);
  void answer(Survey& survey);

 private:
  // About what a fast disk gives in that time.
  static constexpr std::size_t kMostBytes = std::size_t{256} << 20;

  bool mayKeep();
  Owned<GstBuffer> packed(Owned<GstBuffer> buffer);
  GstFlowReturn catchUp(GstFlowReturn flow);

  GstPad* sinkPad_;
  GstPad* srcPad_;
  Stream& stream_;
  std::deque<std::variant<Owned<GstBuffer>, Owned<GstEvent>>> kept_;
  std::size_t bytes_ = 0;
  Owned<GstBuffer> pages_;
  std::byte* pagesData_ = nullptr;
  std::size_t pagesUsed_ = 0;
  bool isOver_ = false;
};

}  // namespace cudadsp::gst
