// A program may call exit() while its pipelines play. The exit handlers of CUDA, cuFFT and Pixman
// then tear down what other threads are still using, so ours runs first and shuts those threads
// out.
#pragma once

namespace cudadsp {

// Held around calls into those libraries.
class ExitGatePass {
 public:
  // Throws an ExitingError once another thread has begun to exit.
  ExitGatePass();
  ExitGatePass(const ExitGatePass&) = delete;
  ExitGatePass& operator=(const ExitGatePass&) = delete;
  ~ExitGatePass();
};

// Handlers run latest first, so call this after whatever may have made those libraries add one.
void closeGateFirstAtExit();

}  // namespace cudadsp
