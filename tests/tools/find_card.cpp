// Tells tests/run.py whether the CUDA cases can run on a card.
#include <iostream>

#include "gpucore/error.h"
#include "gpucore/runtime/device.h"

int main() {
  try {
    const std::string name = cudadsp::cudaDevice(0).name();
    std::cout << "GPU: " << name << '\n';
  } catch (const cudadsp::DeviceError& error) {
    std::cout << "No GPU: " << error.what() << '\n';
  }
}
