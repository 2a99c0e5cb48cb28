// Devices, streams and pointers as other CUDA libraries name them.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "gpucore/runtime/queue.h"

namespace cudadsp {

// CUDA's index of the card, or -1 for the CPU.
int cardIndex(const Device& device);

// The cudaStream_t that a queue works on, or null on the CPU.
void* streamHandle(const Queue& queue);

// For a queue on the caller's cudaStream_t, where null means the default stream. Such a queue does
// not wait for its work when it is destroyed.
QueueOptions onStream(void* cudaStream);

// Moves a queue that was made `onStream` to another stream of the caller's. Its later work follows
// `after`, which must cover its work so far. The first stream need not exist any more.
void moveToStream(Queue& queue, void* cudaStream, const EventPtr& after);

// Whether work on that cudaStream_t would be captured into a graph, and not done.
bool isCapturing(const Device& device, void* cudaStream);

// Folders in which to look for cuFFT first, unless the process has loaded one by then.
void preferCufftIn(const std::vector<std::string>& folders);

// Throws a FormatError unless the bytes lie in that card's memory. A kernel that read them would
// otherwise end all CUDA work in the process.
void requireOnCard(const Device& card, const void* data, std::size_t bytes);

}  // namespace cudadsp
