#pragma once

#include <gst/gst.h>

#include <cstdint>
#include <vector>

#include "gpucore/format/stream_format.h"
#include "gst/cudadsp-batch.h"
#include "plugins/base/slots/table.h"

namespace cudadsp::gst {

// Puts the batch meta on each buffer that leaves an element.
class BatchDescriber {
 public:
  explicit BatchDescriber(int slots) : table_(slots), users_(slots) {}

  [[nodiscard]] int slots() const { return table_.slots(); }
  void add(const SlotChanges& changes) { table_.add(changes); }
  void describe(GstBuffer* buffer, std::int64_t frames, const StreamFormat& format);
  // The batch's run has ended. Streams that ended after its last buffer show on the next.
  void restart();

 private:
  struct User {
    std::uint64_t stream = 0;
    GstClockTime anchor = 0;
    GstClockTime elapsed = 0;
    bool isPresent = false;
    bool discont = false;
  };

  void list(std::int64_t frames, const StreamFormat& format, std::vector<GstCudaDspSpan>& spans);
  void follow(const SlotChange& change, std::vector<GstCudaDspSpan>& spans);

  SlotTable table_;
  std::vector<User> users_;
  std::vector<GstCudaDspSpan> untold_;
  std::size_t lastCount_ = 0;
};

}  // namespace cudadsp::gst
