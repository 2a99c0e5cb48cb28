#pragma once

#include <gst/gst.h>

#include <cstddef>
#include <deque>

#include "plugins/common/handles.h"

namespace cudadsp::gst {

// The last input buffers of a run, from which another operator can take it up without a break.
class RecentInput {
 public:
  struct Piece {
    Owned<GstBuffer> buffer;
    std::size_t bytes;
  };

  [[nodiscard]] const std::deque<Piece>& pieces() const { return pieces_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  // Forgets the buffers that lie before the last `wanted` bytes.
  void add(GstBuffer* buffer, std::size_t bytes, std::size_t wanted) {
    // A pool may have no other buffer to give.
    GstBuffer* kept =
        buffer->pool != nullptr ? gst_buffer_copy_deep(buffer) : gst_buffer_ref(buffer);
    pieces_.push_back({Owned<GstBuffer>(kept), bytes});
    for (bytes_ += bytes; bytes_ - pieces_.front().bytes >= wanted; pieces_.pop_front()) {
      bytes_ -= pieces_.front().bytes;
    }
  }

 private:
  std::deque<Piece> pieces_;
  std::size_t bytes_ = 0;
};

}  // namespace cudadsp::gst
