#include "gpucore/runtime/host_copy.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <cstdint>

#include "gpucore/runtime/workers.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "gpucore/runtime/host_copy.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudadsp::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

void copyLines(std::uint8_t* target, const std::uint8_t* source, std::size_t bytes) {
  constexpr std::size_t kLineBytes = 64;
  const hn::CappedTag<std::uint8_t, kLineBytes> tag;
  const std::size_t head = std::min(bytes, -reinterpret_cast<std::uintptr_t>(target) % kLineBytes);
  const std::size_t end = bytes - (bytes - head) % kLineBytes;
  std::copy_n(source, head, target);
  for (std::size_t at = head; at < end; at += hn::Lanes(tag)) {
    hn::Stream(hn::LoadU(tag, source + at), tag, target + at);
  }
  std::copy(source + end, source + bytes, target + end);
  hwy::FlushStream();
}

}  // namespace cudadsp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudadsp {

HWY_EXPORT(copyLines);

void copyPastCaches(void* target, const void* source, std::size_t bytes) {
  HWY_DYNAMIC_DISPATCH(copyLines)
  (static_cast<std::uint8_t*>(target), static_cast<const std::uint8_t*>(source), bytes);
}

void copyOnWorkers(void* target, const void* source, std::size_t bytes) {
  constexpr std::int64_t kLeastBytesForAWorker = 64 << 10;
  parallelFor(static_cast<std::int64_t>(bytes), kLeastBytesForAWorker, [&](auto first, auto end) {
    copyPastCaches(static_cast<std::byte*>(target) + first,
                   static_cast<const std::byte*>(source) + first, end - first);
  });
}

}  // namespace cudadsp
#endif
