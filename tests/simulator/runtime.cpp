// The part of the CUDA runtime that the core uses.
#include <cuda.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <thread>

#include "tests/simulator/block.h"
#include "tests/simulator/simulator.h"

namespace cudadsp::simulator {
namespace {

constexpr int kDevices = 2;
constexpr std::size_t kMemoryBytes = std::size_t{2} << 30;
constexpr std::size_t kDefaultSharedBytes = std::size_t{48} << 10;

struct Stream {
  int device = 0;
  std::deque<std::function<void()>> pending;
  std::uint64_t queued = 0;

  void runUpTo(std::uint64_t position) {
    while (queued - pending.size() < position) {
      const auto work = std::move(pending.front());
      pending.pop_front();
      work();
    }
  }
};

struct Position {
  std::shared_ptr<Stream> stream;
  std::uint64_t queued = 0;

  [[nodiscard]] bool isReached() const {
    return !stream || stream->queued - stream->pending.size() >= queued;
  }
  void reach() const {
    if (stream) stream->runUpTo(queued);
  }
};

struct Allocation {
  std::size_t bytes = 0;
  int device = 0;
  cudaMemoryType type = cudaMemoryTypeDevice;
};

struct Machine {
  std::recursive_mutex mutex;
  std::map<cudaStream_t, std::shared_ptr<Stream>> streams{
      {cudaStreamLegacy, std::make_shared<Stream>()}};
  std::uintptr_t lastStreamHandle = 16;
  std::deque<Position> events;
  std::map<const void*, Allocation> allocations;
  std::size_t allocatedBytes = 0;
  std::map<const void*, std::size_t> sharedLimits;
  std::size_t pools = 0;
  std::atomic<long> callsToFailure = 0;
  std::atomic<long> waitsForDevice = 0;
};

Machine& machine() {
  static auto* const instance = new Machine;  // outlives every static that holds device memory
  return *instance;
}

auto lockMachine() { return std::unique_lock(machine().mutex); }

// A context is the address of its card's index.
std::array<int, kDevices> contexts{0, 1};
constexpr int kMostContexts = 8;
thread_local std::array<int, kMostContexts> contextStack{-1};
thread_local int contextDepth = 0;

std::atomic<bool> unloaded = false;
thread_local bool unloading = false;

// -1 outside a context, where a card would fall back on device 0.
int currentDevice() { return contextStack.at(contextDepth); }

Position endOf(cudaStream_t handle) {
  const auto& stream = machine().streams.at(handle);
  return {stream, stream->queued};
}

cudaError_t enqueueFallible(cudaStream_t stream, std::function<void()> work) {
  return failsNow() ? cudaErrorUnknown : enqueue(stream, std::move(work));
}

// A card reports a kernel's fault to whoever waits next, and by then runs nothing more.
cudaError_t waitFallibly(const Position& position) {
  position.reach();
  return failsNow() ? cudaErrorUnknown : cudaSuccess;
}

CUresult getDevice(CUdevice* device, int index) {
  [[maybe_unused]] static const int added = std::atexit(unload);
  *device = index;
  return CUDA_SUCCESS;
}

CUresult retainContext(CUcontext* context, CUdevice device) {
  *context = reinterpret_cast<CUcontext>(&contexts.at(device));
  return CUDA_SUCCESS;
}

CUresult pushContext(CUcontext context) {
  if (unloaded && !unloading) std::abort();
  contextStack.at(++contextDepth) = *reinterpret_cast<int*>(context);
  return CUDA_SUCCESS;
}

CUresult popContext(CUcontext* context) {
  return retainContext(context, contextStack.at(contextDepth--));
}

cudaError_t findDriverFunction(std::string_view name, void** function) {
  const std::map<std::string_view, void*> functions{
      {"cuDeviceGet", reinterpret_cast<void*>(getDevice)},
      {"cuDevicePrimaryCtxRetain", reinterpret_cast<void*>(retainContext)},
      {"cuCtxPushCurrent", reinterpret_cast<void*>(pushContext)},
      {"cuCtxPopCurrent", reinterpret_cast<void*>(popContext)}};
  *function = functions.at(name);
  return cudaSuccess;
}

}  // namespace

void unload() {
  unloading = true;
  unloaded = true;
  auto lock = lockMachine();
  const bool inUse = machine().streams.size() > 1 + machine().pools;  // each pool has a stream
  lock.unlock();
  if (inUse) std::this_thread::sleep_for(std::chrono::milliseconds(200));
}

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work) {
  const auto lock = lockMachine();
  const auto found = machine().streams.find(stream);
  if (found == machine().streams.end() || found->second->device != currentDevice()) {
    return cudaErrorInvalidResourceHandle;
  }
  found->second->pending.push_back(std::move(work));
  ++found->second->queued;
  return cudaSuccess;
}

bool failsNow() {
  const auto lock = lockMachine();
  if (currentDevice() < 0) return true;
  if (machine().callsToFailure == 0) return false;
  return --machine().callsToFailure == 0;
}

cudaError_t launchGrid(const cudaLaunchConfig_t& config, const void* kernel,
                       std::function<void()> thread) {
  const auto lock = lockMachine();
  const dim3 blocks = config.gridDim;
  const dim3 threads = config.blockDim;
  const auto within = [](std::uint64_t count, unsigned most) { return count > 0 && count <= most; };
  const std::size_t shared = config.dynamicSmemBytes;
  if (!within(blocks.x, INT32_MAX) || !within(blocks.y, UINT16_MAX) ||
      !within(blocks.z, UINT16_MAX) ||
      !within(std::uint64_t{threads.x} * threads.y * threads.z, kMostThreads) ||
      shared > machine().sharedLimits.try_emplace(kernel, kDefaultSharedBytes).first->second) {
    return cudaErrorInvalidConfiguration;
  }
  return enqueueFallible(
      config.stream, [=, thread = std::move(thread)] { runGrid(blocks, threads, shared, thread); });
}

}  // namespace cudadsp::simulator

using namespace cudadsp::simulator;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

long cudadspSimulatorFailAfter(long count) { return machine().callsToFailure.exchange(count); }

long cudadspSimulatorWaitsForDevice() { return machine().waitsForDevice; }

const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaErrorInvalidConfiguration) return "invalid configuration argument";
  return error == cudaErrorInvalidResourceHandle ? "invalid resource handle" : "simulated failure";
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

#if CUDART_VERSION >= 13000
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function,
                                             unsigned /*version*/, unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* /*status*/) {
  return findDriverFunction(name, function);
}
#else
cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long /*flags*/,
                                    cudaDriverEntryPointQueryResult* /*status*/) {
  return findDriverFunction(name, function);
}
#endif

cudaError_t cudaGetDeviceCount(int* count) {
  if (std::getenv("CUDADSP_SIMULATE_SLOW_START") != nullptr)
    std::this_thread::sleep_for(std::chrono::seconds(1));
  *count = kDevices;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  *value = attribute == cudaDevAttrMemoryPoolsSupported && device == 0 ? 1 : 0;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  *properties = {};
  std::string_view("simulated card").copy(properties->name, sizeof properties->name);
  properties->major = 9;
  properties->multiProcessorCount = 4;
  properties->sharedMemPerBlockOptin = kSharedBytes;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  contextStack.at(contextDepth) = device;
  return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* /*mode*/) {
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t /*stream*/, cudaStreamCaptureStatus* status) {
  *status = cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*kernel*/) {
  if (std::getenv("CUDADSP_SIMULATE_NO_KERNELS") != nullptr) return cudaErrorNoKernelImageForDevice;
  attributes->ptxVersion = 90;
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  const auto lock = lockMachine();
  if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize) {
    machine().sharedLimits[kernel] = static_cast<std::size_t>(value);
  }
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  const auto lock = lockMachine();
  if (failsNow()) return cudaErrorUnknown;
  if (bytes > kMemoryBytes - machine().allocatedBytes || posix_memalign(memory, 256, bytes) != 0) {
    return cudaErrorMemoryAllocation;
  }
  std::memset(*memory, 0xff, bytes);
  machine().allocations[*memory] = {bytes, currentDevice()};
  machine().allocatedBytes += bytes;
  return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* /*properties*/) {
  const auto lock = lockMachine();
  ++machine().pools;
  *pool = reinterpret_cast<cudaMemPool_t>(&machine().pools);
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void** memory, std::size_t bytes, cudaMemPool_t /*pool*/,
                                    cudaStream_t /*stream*/) {
  return cudaMalloc(memory, bytes);
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t /*stream*/) {
  const auto lock = lockMachine();
  const std::size_t bytes = machine().allocations.extract(memory).mapped().bytes;
  machine().allocatedBytes -= bytes;
  explicit_bzero(memory, bytes);
  std::free(memory);
  return cudaSuccess;
}

// It only counts the real one's wait: the core must have waited for the memory's users itself.
cudaError_t cudaFree(void* memory) {
  ++machine().waitsForDevice;
  return cudaFreeAsync(memory, nullptr);
}

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  const auto lock = lockMachine();
  const cudaError_t result = cudaMalloc(memory, bytes);
  if (result == cudaSuccess) machine().allocations[*memory].type = cudaMemoryTypeHost;
  return result;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  const auto lock = lockMachine();
  *attributes = {};
  const auto after = machine().allocations.upper_bound(pointer);
  if (after == machine().allocations.begin()) return cudaSuccess;
  const auto& [start, allocation] = *std::prev(after);
  if (pointer < static_cast<const std::byte*>(start) + allocation.bytes) {
    attributes->type = allocation.type;
    attributes->device = allocation.device;
  }
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* memory) { return cudaFree(memory); }

cudaError_t cudaMemcpyAsync(void* target, const void* source, std::size_t bytes,
                            cudaMemcpyKind kind, cudaStream_t stream) {
  return cudaMemcpy2DAsync(target, bytes, source, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMemcpy2DAsync(void* target, std::size_t targetPitch, const void* source,
                              std::size_t sourcePitch, std::size_t bytes, std::size_t rows,
                              cudaMemcpyKind /*kind*/, cudaStream_t stream) {
  if (bytes > targetPitch || bytes > sourcePitch) return cudaErrorInvalidPitchValue;
  return enqueueFallible(stream, [=] {
    for (std::size_t row = 0; row < rows; ++row) {
      auto* to = static_cast<std::byte*>(target) + row * targetPitch;
      const auto* from = static_cast<const std::byte*>(source) + row * sourcePitch;
      // A card's copy between overlapping ranges is undefined.
      if (to < from + bytes && from < to + bytes) std::memset(to, 0xff, bytes);
      std::memmove(to, from, bytes);
    }
  });
}

cudaError_t cudaMemsetAsync(void* target, int value, std::size_t bytes, cudaStream_t stream) {
  return enqueueFallible(stream, [=] { std::memset(target, value, bytes); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  const auto lock = lockMachine();
  if (failsNow()) return cudaErrorUnknown;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a handle that is never used twice
  *stream = reinterpret_cast<cudaStream_t>(++machine().lastStreamHandle);
  machine().streams[*stream] = std::make_shared<Stream>(Stream{.device = currentDevice()});
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const auto lock = lockMachine();
  return waitFallibly(endOf(stream));
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const auto lock = lockMachine();
  endOf(stream).reach();
  machine().streams.erase(stream);
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  const auto lock = lockMachine();
  if (failsNow()) return cudaErrorUnknown;
  *event = reinterpret_cast<cudaEvent_t>(&machine().events.emplace_back());
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto lock = lockMachine();
  if (failsNow()) return cudaErrorUnknown;
  *reinterpret_cast<Position*>(event) = endOf(stream);
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const auto lock = lockMachine();
  return waitFallibly(*reinterpret_cast<Position*>(event));
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  const auto lock = lockMachine();
  return reinterpret_cast<Position*>(event)->isReached() ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const auto lock = lockMachine();
  return enqueueFallible(stream,
                         [position = *reinterpret_cast<Position*>(event)] { position.reach(); });
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
