#include "gpucore/runtime/workers.h"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <unistd.h>

#include <exception>
#include <mutex>

// Present under ThreadSanitizer, which cannot see how oneTBB orders its threads.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::weak]] void __tsan_acquire(void* address);
extern "C" [[gnu::weak]] void __tsan_release(void* address);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace cudadsp {

void runOnWorkers(std::int64_t count, std::int64_t grain, const RangeBody& body) {
  // The child of a fork has none of the workers, and may have inherited a lock that one held.
  static const pid_t process = getpid();
  if (getpid() != process) return body(0, count);

  const auto note = [](void (*annotation)(void*), char& point) {
    if (annotation != nullptr) annotation(&point);
  };
  char started = 0;
  char finished = 0;
  // An exception must not pass through oneTBB, which may be bound to another unwinder than ours.
  std::exception_ptr failure;
  std::once_flag failed;
  note(__tsan_release, started);
  // Isolated, so that a thread that waits here takes on no other pipeline's work.
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(tbb::blocked_range<std::int64_t>(0, count, 2 * grain),
                      [&](const auto& range) {
                        note(__tsan_acquire, started);
                        try {
                          body(range.begin(), range.end());
                        } catch (...) {
                          std::call_once(failed, [&] { failure = std::current_exception(); });
                        }
                        note(__tsan_release, finished);
                      });
  });
  note(__tsan_acquire, finished);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace cudadsp
