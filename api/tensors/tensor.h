// DLPack's tensors, taken from other libraries and lent to them.
#pragma once

#include <dlpack/dlpack.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace cudadsp::dlpack {

// DLManagedTensorVersioned, whose layout is fixed for all versions 1.x. Debian 12 and Ubuntu 24.04
// ship a header from before 1.0, which has everything else.
struct VersionedTensor {
  static constexpr std::uint32_t kMajor = 1;
  static constexpr std::uint64_t kReadOnly = 1;
  static constexpr std::uint64_t kCopied = 2;

  std::uint32_t major = kMajor;
  std::uint32_t minor = 0;
  void* context = nullptr;
  void (*deleter)(VersionedTensor*) = nullptr;
  std::uint64_t flags = 0;
  DLTensor described{};
};

inline constexpr int kHost = -1;

struct Tensor {
  std::shared_ptr<const void> owner;  // keeps `data` alive
  std::byte* data = nullptr;
  int card = kHost;
  DLDataType type{};
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;  // in items
  std::uint64_t flags = 0;            // those of a VersionedTensor

  [[nodiscard]] std::int64_t items() const;
  [[nodiscard]] std::size_t itemBytes() const;
  // Whether it is row-major without gaps.
  [[nodiscard]] bool isDense() const;
};

std::vector<std::int64_t> denseStrides(const std::vector<std::int64_t>& shape);

// Throws a FormatError for a device that is neither the host nor a CUDA card.
int cardOf(int deviceType, int deviceIndex);
DLDevice deviceOf(int card);

// Both own their argument, also when they throw a FormatError.
Tensor adopt(VersionedTensor* managed);
Tensor adopt(DLManagedTensor* managed);

// Whoever gets the result calls its deleter once.
VersionedTensor* lendVersioned(Tensor tensor);
DLManagedTensor* lendUnversioned(Tensor tensor);

// A copy that may be written, with the same strides, none of which is negative. `stream` is the
// cudaStream_t on which the tensor is ready, and on which a copy on a card is ready too.
Tensor copyTo(int card, const Tensor& tensor, void* stream);

}  // namespace cudadsp::dlpack
