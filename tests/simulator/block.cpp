#include "tests/simulator/block.h"

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <span>
#include <sstream>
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

struct Barrier {
  int alive = 0;
  int arrived = 0;
  bool voted = false;
  bool result = false;
  unsigned generation = 0;
};

struct Warp {
  unsigned alive = 0;
  unsigned waiting = 0;
  std::array<const WarpCall*, kWarpLanes> calls{};
  Lanes operands{};

  [[nodiscard]] bool waitsIn(int lane) const { return (waiting >> lane & 1) != 0; }

  // Executes the call and lets its lanes go on, if all of them have come to it.
  bool complete(const WarpCall& call, void (*execute)(const Lanes&)) {
    const unsigned expected = call.mask & alive;
    if ((waiting & expected) != expected) return false;
    Lanes present{};
    for (int lane = 0; lane < kWarpLanes; ++lane) {
      if ((expected >> lane & 1) == 0) continue;
      if (*calls[lane] != call) return false;
      present[lane] = operands[lane];
    }
    execute(present);
    waiting &= ~expected;
    return true;
  }
};

class Block {
 public:
  explicit Block(int threads)
      : all_{threads}, threads_(threads), warps_((threads + kWarpLanes - 1) / kWarpLanes) {
    for (int i = 0; i < threads; ++i) warps_[i / kWarpLanes].alive |= 1U << i % kWarpLanes;
  }

  void run(const std::function<void()>& body, bool backwards) {
    const int count = all_.alive;
    for (int i = 0; i < count; ++i) threads_[i] = start(i, body);
    while (all_.alive > 0) {
      moved_ = false;
      for (int turn = 0; turn < count; ++turn) resume(backwards ? count - 1 - turn : turn);
      if (!moved_) fail("its threads wait at different barriers:" + barriersInUse());
    }
  }

  [[nodiscard]] int lane() const { return current_ % kWarpLanes; }

  bool meetAll(bool vote) {
    const unsigned generation = all_.generation;
    ++all_.arrived;
    all_.voted |= vote;
    moved_ = true;
    while (all_.generation == generation) {
      if (all_.arrived >= all_.alive) {
        all_ = {.alive = all_.alive, .result = all_.voted, .generation = generation + 1};
        moved_ = true;
      } else {
        yield();
      }
    }
    return all_.result;
  }

  void meetWarp(const WarpCall& call, void* operands, void (*execute)(const Lanes&)) {
    if ((call.mask >> lane() & 1) == 0) {
      fail("lane " + std::to_string(lane()) + " is not in the mask of its own " +
           std::string(call.instruction));
    }
    Warp& own = warp();
    own.calls[lane()] = &call;
    own.operands[lane()] = operands;
    own.waiting |= 1U << lane();
    moved_ = true;
    while (own.waitsIn(lane()) && !own.complete(call, execute)) yield();
    moved_ = true;
  }

 private:
  Warp& warp() { return warps_[current_ / kWarpLanes]; }

  fiber start(int thread, const std::function<void()>& body) {
    return {std::allocator_arg, ThreadStack{thread}, [this, &body](fiber&& scheduler) {
              scheduler_ = std::move(scheduler);
              body();
              --all_.alive;
              warp().alive &= ~(1U << lane());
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

  void yield() {
    fiber scheduler = std::move(scheduler_).resume();
    scheduler_ = std::move(scheduler);
  }

  [[nodiscard]] std::string barriersInUse() const {
    std::set<std::string> barriers;
    if (all_.arrived > 0) barriers.insert("__syncthreads");
    for (const Warp& stuck : warps_) {
      for (int i = 0; i < kWarpLanes; ++i) {
        if (!stuck.waitsIn(i)) continue;
        const WarpCall& call = *stuck.calls[i];
        std::ostringstream text;
        text << call.instruction << "(0x" << std::hex << call.mask << std::dec << ")";
        if (call.line > 0) text << " in line " << call.line;
        barriers.insert(text.str());
      }
    }
    std::string list;
    for (const std::string& barrier : barriers) list += " " + barrier;
    return list;
  }

  Barrier all_;
  std::vector<fiber> threads_;
  std::vector<Warp> warps_;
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

void fail(const std::string& cause) {
  static_cast<void>(std::fprintf(stderr, "simulated block (%u, %u, %u): %s\n", blockIdx.x,
                                 blockIdx.y, blockIdx.z, cause.c_str()));
  std::abort();
}

bool syncBlock(bool vote) { return running->meetAll(vote); }

int currentLane() { return running->lane(); }

void meetWarp(const WarpCall& call, void* operands, void (*execute)(const Lanes&)) {
  running->meetWarp(call, operands, execute);
}

}  // namespace cudadsp::simulator
