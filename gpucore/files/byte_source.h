#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace cudadsp {

// The bytes of a file, or of a member of an archive. One thread reads at a time.
class ByteSource {
 public:
  ByteSource(std::string name, std::uint64_t size) : name_(std::move(name)), size_(size) {}
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  // For messages.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }
  // Fills all of `bytes`, or throws a FileError.
  virtual void read(std::uint64_t offset, std::span<std::byte> bytes) = 0;

 private:
  std::string name_;
  std::uint64_t size_;
};

// Large reads are spread over the worker threads, since one thread copies from the page cache far
// more slowly than a card fetches.
std::unique_ptr<ByteSource> openFile(const std::string& path);
std::unique_ptr<ByteSource> openPartOfFile(const std::string& path, std::uint64_t start,
                                           std::uint64_t size, std::string name);

}  // namespace cudadsp
