#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "gpucore/files/descriptor.h"

namespace cudadsp::files {

// A file that is written beside `path`, and takes its place only when told to. Until then an older
// file stays whole, and whoever has that one open can read it to its end even afterwards. Every
// failure is a FileError that names the path and the cause.
class GrowingFile {
 public:
  explicit GrowingFile(const std::string& path);
  GrowingFile(const GrowingFile&) = delete;
  GrowingFile& operator=(const GrowingFile&) = delete;
  ~GrowingFile();

  // Throws what the constructor would, as far as can be told without writing.
  static void checkWritable(const std::string& path);

  // Also after a failure, which may have written a part.
  [[nodiscard]] std::uint64_t size() const { return size_; }
  void write(std::uint64_t offset, std::span<const std::byte> bytes);
  void append(std::span<const std::byte> bytes) { write(size_, bytes); }
  void shortenTo(std::uint64_t size);

  [[nodiscard]] bool hasOlderFile() const { return access(target_.c_str(), F_OK) == 0; }
  void removeOlderFile() const;
  void takeItsPlace();
  // Some file systems report a failed write only now.
  void close();

 private:
  std::string path_;
  std::string target_;  // where links lead
  std::string draft_;   // empty once the file has taken its place
  Descriptor file_;
  std::uint64_t size_ = 0;
};

}  // namespace cudadsp::files
