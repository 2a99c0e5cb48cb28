#include "api/tensors/tensor.h"

#include <algorithm>
#include <climits>
#include <functional>
#include <numeric>
#include <utility>

#include "gpucore/error.h"
#include "gpucore/runtime/device_memory.h"
#include "gpucore/runtime/interop.h"

namespace cudadsp::dlpack {
namespace {

#if DLPACK_MAJOR_VERSION == 1
static_assert(sizeof(VersionedTensor) == sizeof(DLManagedTensorVersioned));
static_assert(offsetof(VersionedTensor, flags) == offsetof(DLManagedTensorVersioned, flags));
#endif

template <class Managed>
std::shared_ptr<const void> own(Managed* managed) {
  return {managed, [](Managed* self) {
            if (self->deleter != nullptr) self->deleter(self);
          }};
}

Tensor tensorOf(std::shared_ptr<const void> owner, const DLTensor& described, std::uint64_t flags) {
  Tensor tensor{.owner = std::move(owner),
                .data = static_cast<std::byte*>(described.data) + described.byte_offset,
                .card = cardOf(described.device.device_type, described.device.device_id),
                .type = described.dtype,
                .shape = {described.shape, described.shape + described.ndim},
                .flags = flags};
  tensor.strides = described.strides == nullptr
                       ? denseStrides(tensor.shape)
                       : std::vector(described.strides, described.strides + described.ndim);
  return tensor;
}

// The offset stays in the pointer, because not every framework reads byte_offset.
DLTensor describe(Tensor& tensor) {
  return {.data = tensor.data,
          .device = deviceOf(tensor.card),
          .ndim = static_cast<int>(tensor.shape.size()),
          .dtype = tensor.type,
          .shape = tensor.shape.data(),
          .strides = tensor.strides.data()};
}

template <class Managed>
struct Loan {
  Tensor tensor;
  Managed managed{};
};

std::size_t spannedBytes(const Tensor& tensor) {
  if (tensor.items() == 0) return 0;
  std::int64_t items = 1;
  for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    items += (tensor.shape[axis] - 1) * tensor.strides[axis];
  }
  return items * tensor.itemBytes();
}

std::unique_ptr<Queue> queueOn(int card, void* stream) {
  return card == kHost ? cpuDevice().makeQueue({}) : cudaDevice(card).makeQueue(onStream(stream));
}

struct CopiedMemory {
  CopiedMemory(int card, void* stream, std::size_t bytes)
      : queue(queueOn(card, stream)), memory(*queue, bytes) {}

  std::unique_ptr<Queue> queue;
  DeviceMemory memory;
};

}  // namespace

std::int64_t Tensor::items() const {
  return std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

std::size_t Tensor::itemBytes() const { return std::size_t{type.bits} * type.lanes / CHAR_BIT; }

bool Tensor::isDense() const {
  std::int64_t dense = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; dense *= shape[axis]) {
    if (shape[axis] > 1 && strides[axis] != dense) return items() == 0;
  }
  return true;
}

std::vector<std::int64_t> denseStrides(const std::vector<std::int64_t>& shape) {
  std::vector<std::int64_t> strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), std::int64_t{1},
                      std::multiplies());
  return strides;
}

int cardOf(int deviceType, int deviceIndex) {
  if (deviceType == kDLCPU || deviceType == kDLCUDAHost) return kHost;
  if (deviceType == kDLCUDA || deviceType == kDLCUDAManaged) return deviceIndex;
  throw FormatError("DLPack's device type ", deviceType, " is neither the host nor a CUDA card");
}

DLDevice deviceOf(int card) { return {card == kHost ? kDLCPU : kDLCUDA, std::max(card, 0)}; }

Tensor adopt(VersionedTensor* managed) {
  auto owner = own(managed);
  if (managed->major != VersionedTensor::kMajor) {
    throw FormatError("the tensor is of DLPack ", managed->major, ": it must be of DLPack 1");
  }
  return tensorOf(std::move(owner), managed->described, managed->flags);
}

Tensor adopt(DLManagedTensor* managed) { return tensorOf(own(managed), managed->dl_tensor, 0); }

VersionedTensor* lendVersioned(Tensor tensor) {
  using Lent = Loan<VersionedTensor>;
  auto* loan = new Lent{std::move(tensor)};
  loan->managed = {
      .context = loan,
      .deleter = [](VersionedTensor* self) { delete static_cast<Lent*>(self->context); },
      .flags = loan->tensor.flags,
      .described = describe(loan->tensor)};
  return &loan->managed;
}

DLManagedTensor* lendUnversioned(Tensor tensor) {
  using Lent = Loan<DLManagedTensor>;
  auto* loan = new Lent{std::move(tensor)};
  loan->managed = {
      .dl_tensor = describe(loan->tensor),
      .manager_ctx = loan,
      .deleter = [](DLManagedTensor* self) { delete static_cast<Lent*>(self->manager_ctx); }};
  return &loan->managed;
}

Tensor copyTo(int card, const Tensor& tensor, void* stream) {
  if (card != tensor.card && card != kHost && tensor.card != kHost) {
    throw FormatError("a tensor on CUDA device ", tensor.card, " cannot go to device ", card);
  }
  const std::size_t bytes = spannedBytes(tensor);
  const auto copied = std::make_shared<CopiedMemory>(card, stream, bytes);
  std::byte* target = copied->memory.data();
  if (card == tensor.card) {
    copied->queue->copy(target, tensor.data, bytes);
  } else if (tensor.card == kHost) {
    copied->queue->upload(target, tensor.data, bytes);
  } else {
    queueOn(tensor.card, stream)->download(target, tensor.data, bytes);
  }
  return {
      copied, target, card, tensor.type, tensor.shape, tensor.strides, VersionedTensor::kCopied};
}

}  // namespace cudadsp::dlpack
