// Included ahead of each kernel file, so that a C++ compiler takes it and the simulator runs it.
#pragma once
#pragma GCC system_header

#include <cuda_runtime.h>
#include <math.h>

#include <cassert>
#include <cstdint>
#include <cstring>
#include <numbers>
#include <tuple>
#include <type_traits>
#include <utility>

#include "tests/simulator/block.h"
#include "tests/simulator/simulator.h"
#include "tests/simulator/warp.h"

#undef __forceinline__
#undef __launch_bounds__
#undef __shared__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __noinline__
#define __shared__ thread_local  // a block's fibers all run on one thread
#define cudaLaunchKernelEx ::cudadsp::simulator::launchKernel

namespace cudadsp::simulator {

template <class... Parameters, class... Arguments>
cudaError_t launchKernel(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                         const Arguments&... arguments) {
  return launchGrid(
      *config, reinterpret_cast<const void*>(kernel),
      [kernel, copies = std::tuple<Parameters...>(arguments...)] { std::apply(kernel, copies); });
}

template <class T>
T shuffleValue(Shuffle kind, unsigned lanes, T value, unsigned operand, int width) {
  static_assert(sizeof(T) <= sizeof(std::uint64_t));
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = shuffle(kind, lanes, bits, operand, width);
  std::memcpy(static_cast<void*>(&value), &bits, sizeof value);
  return value;
}

}  // namespace cudadsp::simulator

inline void __syncthreads() { cudadsp::simulator::syncBlock(false); }
inline int __syncthreads_or(int vote) { return cudadsp::simulator::syncBlock(vote); }
inline void __syncwarp(unsigned lanes = ~0U) { cudadsp::simulator::syncWarp(lanes); }

inline unsigned __ballot_sync(unsigned lanes, int vote) {
  return cudadsp::simulator::ballot("__ballot_sync", lanes, vote);
}
inline int __any_sync(unsigned lanes, int vote) {
  return cudadsp::simulator::ballot("__any_sync", lanes, vote) != 0;
}
inline int __all_sync(unsigned lanes, int vote) {
  return cudadsp::simulator::ballot("__all_sync", lanes, !vote) == 0;
}

template <class T>
T __shfl_sync(unsigned lanes, T value, int lane, int width = 32) {
  return cudadsp::simulator::shuffleValue(cudadsp::simulator::Shuffle::Index, lanes, value, lane,
                                          width);
}
template <class T>
T __shfl_up_sync(unsigned lanes, T value, unsigned delta, int width = 32) {
  return cudadsp::simulator::shuffleValue(cudadsp::simulator::Shuffle::Up, lanes, value, delta,
                                          width);
}
template <class T>
T __shfl_down_sync(unsigned lanes, T value, unsigned delta, int width = 32) {
  return cudadsp::simulator::shuffleValue(cudadsp::simulator::Shuffle::Down, lanes, value, delta,
                                          width);
}
template <class T>
T __shfl_xor_sync(unsigned lanes, T value, int bits, int width = 32) {
  return cudadsp::simulator::shuffleValue(cudadsp::simulator::Shuffle::Xor, lanes, value, bits,
                                          width);
}

template <class T>
T __ldg(const T* address) {
  assert(reinterpret_cast<std::uintptr_t>(address) % alignof(T) == 0);
  return *address;
}

template <class T>
T atomicAdd(T* address, std::type_identity_t<T> value) {
  return std::exchange(*address, *address + value);
}
template <class T>
T atomicMax(T* address, std::type_identity_t<T> value) {
  return std::exchange(*address, *address < value ? value : *address);
}

template <class A, class B>
std::common_type_t<A, B> min(A a, B b) {
  return b < a ? b : a;
}
template <class A, class B>
std::common_type_t<A, B> max(A a, B b) {
  return a < b ? b : a;
}

inline unsigned __umulhi(unsigned a, unsigned b) { return std::uint64_t{a} * b >> 32; }

inline void sincospi(double halfTurns, double* sine, double* cosine) {
  sincos(std::numbers::pi * remainder(halfTurns, 2), sine, cosine);
}
inline void sincospif(float halfTurns, float* sine, float* cosine) {
  *sine = sin(std::numbers::pi * halfTurns);
  *cosine = cos(std::numbers::pi * halfTurns);
}
