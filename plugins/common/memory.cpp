#include "plugins/common/memory.h"

#include <chrono>
#include <cstring>
#include <thread>

#include "gpucore/error.h"
#include "plugins/common/messages.h"

namespace cudadsp::gst {
namespace {

constexpr const char* kMemoryType = "CudaDspMemory";
constexpr gsize kAlignmentMask = 255;
// Not for ever, because a later exit handler may stop the pipeline and wait for its threads.
constexpr std::chrono::seconds kLongestExit{3};

struct Memory : GstMemory {
  BufferPtr buffer;
};

struct Allocator : GstAllocator {
  std::shared_ptr<Link>* link;
  GWeakRef owner;
};

GObjectClass* parentClass = nullptr;

struct Extent {
  gsize offset;
  gsize size;
};

GstMemory* makeMemory(GstAllocator* allocator, BufferPtr buffer, GstMemory* parent,
                      GstMemoryFlags flags, Extent extent) {
  auto* memory = new Memory{{}, std::move(buffer)};
  gst_memory_init(memory, flags, allocator, parent, memory->buffer->size(), kAlignmentMask,
                  extent.offset, extent.size);
  return memory;
}

gpointer mapMemory(GstMemory* memory, gsize /*size*/, GstMapFlags flags) {
  try {
    const bool writes = (flags & GST_MAP_WRITE) != 0;
    return static_cast<Memory*>(memory)->buffer->map(writes ? Buffer::Access::Write
                                                            : Buffer::Access::Read);
  } catch (const ExitingError&) {
    // Stock elements do not all survive a map that fails, so let the process end first.
    static const auto deadline = std::chrono::steady_clock::now() + kLongestExit;
    std::this_thread::sleep_until(deadline);
    return nullptr;
  } catch (const std::exception& error) {
    GST_ERROR("cannot map a buffer: %s", error.what());
    // Many readers, such as filesink, skip such a buffer without a word.
    const Owned<GstElement> owner(static_cast<GstElement*>(
        g_weak_ref_get(&static_cast<Allocator*>(memory->allocator)->owner)));
    if (owner) postError(owner.get(), error);
    return nullptr;
  }
}

GstMemory* shareMemory(GstMemory* memory, gssize offset, gssize size) {
  const auto skipped = static_cast<gsize>(offset);
  const auto flags = static_cast<GstMemoryFlags>(GST_MINI_OBJECT_FLAGS(memory) |
                                                 GST_MINI_OBJECT_FLAG_LOCK_READONLY);
  return makeMemory(
      memory->allocator, static_cast<Memory*>(memory)->buffer,
      memory->parent != nullptr ? memory->parent : memory, flags,
      {memory->offset + skipped, size < 0 ? memory->size - skipped : static_cast<gsize>(size)});
}

GstMemory* allocateMemory(GstAllocator* allocator, gsize size, GstAllocationParams* params) {
  const std::shared_ptr<Link>& link = *static_cast<Allocator*>(allocator)->link;
  if (params->align <= kAlignmentMask && !link->isOpening()) {
    try {
      BufferPtr buffer = Buffer::forHost(link, params->prefix + size + params->padding);
      std::byte* data = buffer->map(Buffer::Access::Write);
      std::memset(data, 0, params->prefix);
      std::memset(data + params->prefix + size, 0, params->padding);
      return makeMemory(allocator, std::move(buffer), nullptr, params->flags,
                        {params->prefix, size});
    } catch (const std::exception& error) {
      GST_WARNING("no pinned memory: %s", error.what());
    }
  }
  // System memory is as right, only slower to upload.
  return gst_allocator_alloc(nullptr, size, params);
}

void initAllocatorClass(gpointer allocatorClass, gpointer /*data*/) {
  initLogging();
  parentClass = static_cast<GObjectClass*>(g_type_class_peek_parent(allocatorClass));
  static_cast<GstAllocatorClass*>(allocatorClass)->alloc = allocateMemory;
  static_cast<GstAllocatorClass*>(allocatorClass)->free = [](GstAllocator*, GstMemory* memory) {
    delete static_cast<Memory*>(memory);
  };
  static_cast<GObjectClass*>(allocatorClass)->finalize = [](GObject* object) {
    delete reinterpret_cast<Allocator*>(object)->link;
    g_weak_ref_clear(&reinterpret_cast<Allocator*>(object)->owner);
    parentClass->finalize(object);
  };
}

GType allocatorType() {
  static const GType type = g_type_register_static_simple(
      GST_TYPE_ALLOCATOR, "GstCudaDspAllocator", sizeof(GstAllocatorClass), initAllocatorClass,
      sizeof(Allocator), nullptr, GTypeFlags{});
  return type;
}

}  // namespace

Owned<GstAllocator> makeAllocator(std::shared_ptr<Link> link, GstElement* owner) {
  auto* allocator =
      static_cast<Allocator*>(gst_object_ref_sink(g_object_new(allocatorType(), nullptr)));
  Owned<GstAllocator> owned(allocator);
  allocator->link = new std::shared_ptr<Link>(std::move(link));
  g_weak_ref_init(&allocator->owner, owner);
  allocator->mem_type = kMemoryType;
  allocator->mem_map = mapMemory;
  allocator->mem_unmap = [](GstMemory*) {};
  allocator->mem_share = shareMemory;
  return owned;
}

Owned<GstBuffer> wrapBuffer(GstAllocator* allocator, BufferPtr buffer) {
  Owned<GstBuffer> wrapped(gst_buffer_new());
  const Extent whole{0, buffer->size()};
  gst_buffer_append_memory(
      wrapped.get(), makeMemory(allocator, std::move(buffer), nullptr, GstMemoryFlags{}, whole));
  return wrapped;
}

BufferSlice sliceBehind(GstBuffer* buffer) {
  if (gst_buffer_n_memory(buffer) != 1) return {};
  GstMemory* memory = gst_buffer_peek_memory(buffer, 0);
  if (memory->allocator == nullptr || G_OBJECT_TYPE(memory->allocator) != allocatorType())
    return {};
  return {static_cast<Memory*>(memory)->buffer.get(), memory->offset, memory->size};
}

ReadMapping::ReadMapping(GstBuffer* buffer) : buffer_(buffer) {
  if (gst_buffer_map(buffer, &info_, GST_MAP_READ) == FALSE) {
    throw DeviceError("an input buffer cannot be mapped for reading");
  }
}

}  // namespace cudadsp::gst
