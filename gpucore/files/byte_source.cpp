#include "gpucore/files/byte_source.h"

#include <fcntl.h>

#include <atomic>
#include <cerrno>
#include <system_error>

#include "gpucore/error.h"
#include "gpucore/files/descriptor.h"
#include "gpucore/files/file.h"
#include "gpucore/runtime/workers.h"

namespace cudadsp {
namespace {

constexpr std::int64_t kLeastBytesForAWorker = 256 << 10;
constexpr int kEndOfFile = -1;

class FilePart final : public ByteSource {
 public:
  FilePart(const std::string& path, std::uint64_t start, std::uint64_t size, std::string name)
      : ByteSource(std::move(name), size),
        start_(start),
        file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (file_.get() < 0) {
      throw FileError(path, ": cannot be opened: ", std::generic_category().message(errno));
    }
  }

  void read(std::uint64_t offset, std::span<std::byte> bytes) override {
    std::atomic<int> failure = 0;
    const auto origin = static_cast<off_t>(start_ + offset);
    parallelFor(std::ssize(bytes), kLeastBytesForAWorker, [&](std::int64_t at, std::int64_t end) {
      while (at < end) {
        const ssize_t count =
            pread(file_.get(), bytes.data() + at, static_cast<std::size_t>(end - at), origin + at);
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) return failure.store(count == 0 ? kEndOfFile : errno);
        at += count;
      }
    });
    if (failure == 0) return;
    throw FileError(name(), ": cannot be read at byte ", offset, ": ",
                    failure == kEndOfFile ? "was it truncated meanwhile?"
                                          : std::generic_category().message(failure));
  }

 private:
  std::uint64_t start_;
  files::Descriptor file_;
};

}  // namespace

std::unique_ptr<ByteSource> openFile(const std::string& path) {
  return openPartOfFile(path, 0, sizeOfFile(path), path);
}

std::unique_ptr<ByteSource> openPartOfFile(const std::string& path, std::uint64_t start,
                                           std::uint64_t size, std::string name) {
  return std::make_unique<FilePart>(path, start, size, std::move(name));
}

}  // namespace cudadsp
