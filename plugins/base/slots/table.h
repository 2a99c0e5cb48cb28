#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

#include "gpucore/operators/slots/change.h"

namespace cudadsp::gst {

// Tells from the changes of a batch which of its frames belong to the runs in its slots.
class SlotTable {
 public:
  struct Span {
    std::int64_t first = 0;  // in the buffer
    std::int64_t frames = 0;
    std::int64_t offset = 0;  // in the run
  };

  explicit SlotTable(int slots) : runs_(slots) {}

  [[nodiscard]] int slots() const { return static_cast<int>(runs_.size()); }
  void add(const SlotChanges& changes) {
    for (const SlotChange& change : changes) coming_.emplace(change.frame, change);
  }
  // The batch begins a new run, whose frames count from 0.
  void restart() { first_ = end_ = 0; }

  // Moves on to the next buffer, which may be empty. Every slot is then to be walked once.
  void advance(std::int64_t frames) {
    first_ = end_;
    end_ += frames;
    due_.clear();
    while (!coming_.empty() && coming_.begin()->first <= end_) {
      auto entry = coming_.extract(coming_.begin());
      entry.key() = entry.mapped().slot;
      due_.insert(std::move(entry));
    }
  }
  // Whether there are changes that need not wait for another buffer.
  [[nodiscard]] bool hasChangesNow() const {
    return !coming_.empty() && coming_.begin()->first <= end_;
  }

  // Shows the slot's spans and changes in their order.
  template <class OnSpan, class OnChange>
  void walk(int slot, const OnSpan& onSpan, const OnChange& onChange) {
    using Kind = SlotChange::Kind;
    Run& run = runs_[slot];
    const auto showUpTo = [&](std::int64_t end) {
      const std::int64_t first = std::max(first_, run.start + run.shown);
      if (!run.isOpen || end <= first) return;
      run.shown = end - run.start;
      onSpan(Span{first - first_, end - first, first - run.start});
    };
    for (auto [entry, end] = due_.equal_range(slot); entry != end; ++entry) {
      const SlotChange& change = entry->second;
      showUpTo(change.frame);
      if (change.kind == Kind::Begin) run = {true, change.frame, 0};
      if (change.kind == Kind::Resume) run = {true, change.frame - change.count, run.shown};
      if (change.kind == Kind::End || change.kind == Kind::Cut) run.isOpen = false;
      onChange(change);
    }
    showUpTo(end_);
  }

  // How many frames of the slot's run have been shown.
  [[nodiscard]] std::int64_t shown(int slot) const { return runs_[slot].shown; }

 private:
  struct Run {
    bool isOpen = false;
    std::int64_t start = 0;  // where its frame 0 lies
    std::int64_t shown = 0;
  };

  std::vector<Run> runs_;
  std::multimap<std::int64_t, SlotChange> coming_;
  std::multimap<std::int64_t, SlotChange> due_;  // by slot
  std::int64_t first_ = 0;
  std::int64_t end_ = 0;
};

}  // namespace cudadsp::gst
