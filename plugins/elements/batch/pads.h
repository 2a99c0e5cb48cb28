// What the pads of cudabatch and cudaunbatch have in common.
#pragma once

#include <gst/gst.h>

#include <map>
#include <memory>
#include <optional>

#include "plugins/common/handles.h"

namespace cudadsp::gst::batch {

inline constexpr const char* kUnbatchType = "GstCudaDspUnbatch";

// The kinds of stream that can share a batch, in whole frames.
Owned<GstCaps> streamCaps();
// A template for `requested`, such as "sink_%u", and one for the batch's pad on the other side.
void addPadTemplates(GstElementClass* elementClass, GstPadDirection direction,
                     const char* requested);
// For a caps query on the other side of the element: what the peer of `pad` takes, at any count of
// channels.
Owned<GstCaps> peerCapsOfAnyWidth(GstPad* pad);
// With `caps`, or with any stream's where the filter allows none of them, so that an error of ours
// can give the reason.
void answerCapsQuery(GstQuery* query, const GstCaps* caps);

// The slot that a requested name asks for, or without a name the first that is free.
template <class Value>
std::optional<int> slotNamed(const char* name, const std::map<int, Value>& taken) {
  if (const char* digits = name != nullptr ? strchr(name, '_') : nullptr) {
    guint64 slot = 0;
    if (g_ascii_string_to_unsigned(digits + 1, 10, 0, G_MAXINT, &slot, nullptr) != FALSE) {
      return static_cast<int>(slot);
    }
    if (digits[1] != '%') return std::nullopt;
  }
  int slot = static_cast<int>(taken.size());
  if (taken.empty() || taken.rbegin()->first == slot - 1) return slot;
  for (slot = 0; const auto& entry : taken) {
    if (entry.first != slot) break;
    ++slot;
  }
  return slot;
}

// Makes `body` the pad's for as long as the pad exists.
template <class Body>
void attach(GstPad* pad, std::shared_ptr<Body> body) {
  gst_pad_set_element_private(pad, body.get());
  g_object_set_data_full(G_OBJECT(pad), "cudadsp-body", new std::shared_ptr<Body>(std::move(body)),
                         [](gpointer own) { delete static_cast<std::shared_ptr<Body>*>(own); });
}

template <class Body>
Body& bodyOf(GstPad* pad) {
  return *static_cast<Body*>(gst_pad_get_element_private(pad));
}

// For a pad's internal links: one pad, or none for null.
GstIterator* iteratorOf(GstPad* pad);

// After EOS a sink takes nothing until it is flushed. The first waits for the EOS from `srcPad` to
// arrive, and returns whether a flush would then lose no data.
bool mayReopenSinks(GstPad* srcPad, bool hadData);
void reopenSinks(GstPad* srcPad);

}  // namespace cudadsp::gst::batch
