// A C++ program that catches the core library's exception, with destructors on both sides.
#include <iostream>
#include <memory>

#include "gpucore/error.h"
#include "gpucore/runtime/device.h"

int main() {
  try {
    const auto announce = [](std::ostream* out) { *out << "unwound\n"; };
    const std::unique_ptr<std::ostream, decltype(announce)> guard(&std::cout, announce);
    cudadsp::cudaDevice(-1);
  } catch (const cudadsp::Error& error) {
    std::cout << "caught with " << std::uncaught_exceptions() << " in flight: " << error.what();
  }
}
