#include "gpucore/runtime/exit_gate.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "gpucore/error.h"

namespace cudadsp {
namespace {

// A pass may never come back: exit() can be called from a signal handler.
constexpr std::chrono::seconds kLongestWait{5};
// A handler cannot be taken back, and plans come and go for weeks.
constexpr int kMostHandlers = 256;

std::atomic<int> passes = 0;
std::atomic<bool> closed = false;
std::atomic<int> handlers = 0;
thread_local bool exiting = false;

void closeGate() {
  exiting = true;
  if (closed.exchange(true)) return;
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  while (passes > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

// The threads that held passes do not exist there.
void forgetPassesInChild() { passes = 0; }

}  // namespace

ExitGatePass::ExitGatePass() {
  ++passes;
  if (!closed || exiting) return;
  --passes;
  throw ExitingError();
}

ExitGatePass::~ExitGatePass() { --passes; }

void closeGateFirstAtExit() {
  [[maybe_unused]] static const int failure = pthread_atfork(nullptr, nullptr, forgetPassesInChild);
  if (handlers < kMostHandlers && std::atexit(closeGate) == 0) ++handlers;
}

}  // namespace cudadsp
