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

}  // namespace cudadsp::simulator

inline void __syncthreads() { cudadsp::simulator::syncBlock(false); }
inline int __syncthreads_or(int vote) { return cudadsp::simulator::syncBlock(vote); }
inline void __syncwarp() { cudadsp::simulator::syncWarp(false); }
inline int __any_sync([[maybe_unused]] unsigned lanes, int vote) {
  assert(lanes == ~0U);
  return cudadsp::simulator::syncWarp(vote);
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
