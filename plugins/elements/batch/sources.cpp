#include "plugins/elements/batch/sources.h"

#include <algorithm>

#include "gpucore/error.h"
#include "plugins/elements/batch/pads.h"

namespace cudadsp::gst::batch {
namespace {

// Answers are kept for so many times as long as it took to get them.
constexpr int kTimesKept = 20;

Sources::Latency longerOf(Sources::Latency one, Sources::Latency other) {
  return {one.isLive || other.isLive, std::max(one.least, other.least)};
}

Sources::Latency latencyBehind(GstPad* pad) {
  const Owned<GstQuery> query(gst_query_new_latency());
  gboolean isLive = FALSE;
  GstClockTime least = 0;
  if (pad != nullptr && gst_pad_peer_query(pad, query.get()) != FALSE) {
    gst_query_parse_latency(query.get(), &isLive, &least, nullptr);
  }
  return {isLive != FALSE, isLive != FALSE ? least : 0};
}

Owned<GstPad> share(GstPad* pad) {
  return Owned<GstPad>(pad != nullptr ? static_cast<GstPad*>(gst_object_ref(pad)) : nullptr);
}

}  // namespace

int Sources::reserve(const char* name, int slots) {
  const std::scoped_lock lock(mutex_);
  const std::optional<int> slot = slotNamed(name, pads_);
  if (!slot) throw SettingError("the pad ", name, " is refused: its name must be like sink_0");
  if (*slot >= slots) {
    throw SettingError("the pad sink_", *slot, " is refused: slots=", slots,
                       " has room for sink_0 to sink_", slots - 1);
  }
  if (!pads_.emplace(*slot, nullptr).second) {
    throw SettingError("the pad sink_", *slot, " is refused: its slot is in use");
  }
  return *slot;
}

void Sources::set(int slot, GstPad* pad) {
  const std::scoped_lock lock(mutex_);
  pads_[slot] = pad;
}

void Sources::remove(int slot) {
  const std::scoped_lock lock(mutex_);
  pads_.erase(slot);
}

Owned<GstPad> Sources::padOf(int slot) const {
  const std::scoped_lock lock(mutex_);
  const auto found = pads_.find(slot);
  return share(found != pads_.end() ? found->second : nullptr);
}

std::vector<Owned<GstPad>> Sources::pads() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Owned<GstPad>> all;
  for (const auto& [slot, pad] : pads_) {
    if (pad != nullptr) all.push_back(share(pad));
  }
  return all;
}

Sources::Latency Sources::latency() {
  const Clock::time_point start = Clock::now();
  if (const std::scoped_lock lock(mutex_); start < goodUntil_) return latency_;
  Latency longest;
  for (const Owned<GstPad>& pad : pads()) longest = longerOf(longest, latencyBehind(pad.get()));
  const Clock::time_point end = Clock::now();
  const std::scoped_lock lock(mutex_);
  goodUntil_ = end + kTimesKept * (end - start);
  longest.isLive |= latency_.isLive;
  return latency_ = longest;
}

Sources::Latency Sources::latencyOf(int slot) const { return latencyBehind(padOf(slot).get()); }

Sources::Latency Sources::latencyWith(Latency own) {
  const std::scoped_lock lock(mutex_);
  return latency_ = longerOf(latency_, own);
}

void Sources::forgetLatency() {
  const std::scoped_lock lock(mutex_);
  latency_ = {};
  goodUntil_ = {};
}

}  // namespace cudadsp::gst::batch
