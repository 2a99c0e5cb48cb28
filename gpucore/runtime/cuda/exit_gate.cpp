#include "gpucore/runtime/cuda/exit_gate.h"

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "gpucore/error.h"

namespace cudadsp::cuda {
namespace {

// A pass may never come back: exit() can be called from a signal handler, or in a forked child.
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

}  // namespace

ExitGatePass::ExitGatePass() {
  ++passes;
  if (!closed || exiting) return;
  --passes;
  throw DeviceError("the process is exiting");
}

ExitGatePass::~ExitGatePass() { --passes; }

void closeGateFirstAtExit() {
  if (handlers < kMostHandlers && std::atexit(closeGate) == 0) ++handlers;
}

}  // namespace cudadsp::cuda
