#include "gpucore/runtime/cuda/gate.h"

#include <pthread.h>

#include <atomic>

#include "gpucore/error.h"

namespace cudadsp::cuda {
namespace {

// The child of a fork must not touch its parent's streams and memory, even to release them.
std::atomic<bool> forked = false;

}  // namespace

GatePass::GatePass() {
  if (forked) {
    throw DeviceError(
        "CUDA does not survive fork, and this process was forked from one that used it");
  }
}

void armGate() {
  [[maybe_unused]] static const int failure =
      pthread_atfork(nullptr, nullptr, [] { forked = true; });
  closeGateFirstAtExit();
}

}  // namespace cudadsp::cuda
