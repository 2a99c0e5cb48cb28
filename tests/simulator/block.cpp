#include "tests/simulator/block.h"

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <vector>

namespace cudadsp::kernels {
constexpr std::size_t kSharedGuardBytes = 1024;
alignas(128) thread_local unsigned char  // NOLINT(misc-use-internal-linkage): kernels declare it
    dynamicSharedBytes[simulator::kSharedBytes + kSharedGuardBytes];
}  // namespace cudadsp::kernels

namespace cudadsp::simulator {
namespace {

using boost::context::fiber;
constexpr unsigned char kPoison = 0xff;

[[noreturn]] void fail(const char* cause) {
  static_cast<void>(std::fprintf(stderr, "simulated block (%u, %u, %u): %s\n", blockIdx.x,
                                 blockIdx.y, blockIdx.z, cause));
  std::abort();
}

// Each thread keeps its stack from block to block.
struct ThreadStack {
  static constexpr std::size_t kBytes =
      (std::size_t{256} << 10) + 192;  // off each other's cache sets
  int thread;

  [[nodiscard]] boost::context::stack_context allocate() const {
    static auto* const memory = new std::byte[kBytes * kMostThreads];
    return {kBytes, memory + kBytes * (thread + 1)};
  }
  static void deallocate(boost::context::stack_context& /*stack*/) {}
};

// Of a block or a warp.
struct Barrier {
  int alive = 0;
  int arrived = 0;
  bool voted = false;
  bool result = false;
  unsigned generation = 0;
};

class Block {
 public:
  explicit Block(int threads)
      : all_{threads}, threads_(threads), warps_((threads + kWarpLanes - 1) / kWarpLanes) {
    for (int i = 0; i < threads; ++i) ++warps_[i / kWarpLanes].alive;
  }

  void run(const std::function<void()>& body, bool backwards) {
    const int count = all_.alive;
    for (int i = 0; i < count; ++i) threads_[i] = start(i, body);
    while (all_.alive > 0) {
      moved_ = false;
      for (int turn = 0; turn < count; ++turn) resume(backwards ? count - 1 - turn : turn);
      if (!moved_) fail("its threads wait at different barriers");
    }
  }

  bool syncBlock(bool vote) { return meet(all_, vote); }
  bool syncWarp(bool vote) { return meet(warp(), vote); }

 private:
  Barrier& warp() { return warps_[current_ / kWarpLanes]; }

  fiber start(int thread, const std::function<void()>& body) {
    return {std::allocator_arg, ThreadStack{thread}, [this, &body](fiber&& scheduler) {
              scheduler_ = std::move(scheduler);
              body();
              --all_.alive;
              --warp().alive;
              moved_ = true;
              return std::move(scheduler_);
            }};
  }

  void resume(int thread) {
    if (!threads_[thread]) return;
    current_ = thread;
    const auto index = static_cast<unsigned>(thread);
    threadIdx = {index % blockDim.x, index / blockDim.x % blockDim.y,
                 index / blockDim.x / blockDim.y};
    threads_[thread] = std::move(threads_[thread]).resume();
  }

  bool meet(Barrier& barrier, bool vote) {
    const unsigned generation = barrier.generation;
    ++barrier.arrived;
    barrier.voted |= vote;
    moved_ = true;
    while (barrier.generation == generation) {
      if (barrier.arrived >= barrier.alive) {
        barrier = {.alive = barrier.alive, .result = barrier.voted, .generation = generation + 1};
        moved_ = true;
      } else {
        fiber scheduler = std::move(scheduler_).resume();
        scheduler_ = std::move(scheduler);
      }
    }
    return barrier.result;
  }

  Barrier all_;
  std::vector<fiber> threads_;
  std::vector<Barrier> warps_;
  fiber scheduler_;
  int current_ = 0;
  bool moved_ = false;
};

Block* running = nullptr;

}  // namespace

void runGrid(dim3 blocks, dim3 threads, std::size_t sharedBytes,
             const std::function<void()>& thread) {
  gridDim = blocks;
  blockDim = threads;
  const std::span shared(kernels::dynamicSharedBytes, sharedBytes + kernels::kSharedGuardBytes);
  // Blocks run last to first, and their threads in changing order, to expose assumed orders.
  for (std::uint64_t left = std::uint64_t{blocks.x} * blocks.y * blocks.z; left-- > 0;) {
    blockIdx = {static_cast<unsigned>(left % blocks.x),
                static_cast<unsigned>(left / blocks.x % blocks.y),
                static_cast<unsigned>(left / blocks.x / blocks.y)};
    std::ranges::fill(shared, kPoison);
    Block block(static_cast<int>(threads.x * threads.y * threads.z));
    running = &block;
    block.run(thread, left % 2 == 1);
    running = nullptr;
    if (!std::ranges::all_of(shared.subspan(sharedBytes), [](auto b) { return b == kPoison; })) {
      fail("it wrote past the end of its shared memory");
    }
  }
}

bool syncBlock(bool vote) { return running->syncBlock(vote); }

bool syncWarp(bool vote) { return running->syncWarp(vote); }

}  // namespace cudadsp::simulator
