// CUDA can be used neither while the process exits, nor in the child of a fork.
#pragma once

#include "gpucore/runtime/exit_gate.h"

namespace cudadsp::cuda {

// Held around calls into CUDA.
class GatePass {
 public:
  // Throws where CUDA cannot be used.
  GatePass();

 private:
  ExitGatePass exitPass_;
};

// Call this after whatever may have made CUDA or cuFFT add an exit handler.
void armGate();

}  // namespace cudadsp::cuda
