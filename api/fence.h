#pragma once

#include <exception>

#include "plugins/common/messages.h"

namespace cudadsp::gst {

// Returns the pointer from body(). If that throws, sets `error` and returns null.
template <class Body>
auto nullOnError(GError** error, Body body) noexcept -> decltype(body()) {
  try {
    return body();
  } catch (const std::exception& thrown) {
    setError(error, thrown);
    return nullptr;
  }
}

}  // namespace cudadsp::gst
