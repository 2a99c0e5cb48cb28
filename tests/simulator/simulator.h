// A CUDA card in software, so that the CUDA backend and its kernels are tested without one. It
// stands in for the CUDA runtime and cuFFT in a second build of the core library.
//
// Streams run as late as they may and new memory is poisoned, so a missing wait gives wrong data.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>

namespace cudadsp::simulator {

// Adds work to a stream of the current device.
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);

// Whether the calling allocation, copy, plan, launch or wait is the one that a test wants to fail.
// Outside a context, each does.
bool failsNow();

// Queues `thread` for every thread of a grid, after checking the limits of a real card.
cudaError_t launchGrid(const cudaLaunchConfig_t& config, const void* kernel,
                       std::function<void()> thread);

// The exit handler of each library. After it, a call from another thread crashes the process.
void unload();

}  // namespace cudadsp::simulator

// Makes the `count`th fallible call from now fail, or none for 0. Returns what was left of the last
// count, which is 0 if that failure happened. Tests find it with dlsym.
extern "C" long cudadspSimulatorFailAfter(long count);

// How many calls so far would have waited for all the work on a real card.
extern "C" long cudadspSimulatorWaitsForDevice();
