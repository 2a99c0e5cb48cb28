#include "gpucore/files/file.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "gpucore/error.h"

namespace cudadsp {

std::uint64_t sizeOfFile(const std::string& path) {
  std::error_code error;
  const std::uint64_t bytes = std::filesystem::file_size(path, error);
  if (error == std::errc::not_supported) throw FileError(path, ": is not a regular file");
  if (error) throw FileError(path, ": cannot be read: ", error.message());
  return bytes;
}

std::string readFile(const std::string& path, std::uint64_t maxBytes) {
  const std::uint64_t size = sizeOfFile(path);
  if (size > maxBytes) {
    throw FileError(path, ": has ", size, " bytes, and the limit is ", maxBytes >> 20, " MiB");
  }
  return readStartOfFile(path, size);
}

std::string readStartOfFile(const std::string& path, std::uint64_t count) {
  std::string bytes(std::min(count, sizeOfFile(path)), '\0');
  errno = EIO;  // a file that shrinks meanwhile sets none
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
    throw FileError(path, ": cannot be read: ", std::generic_category().message(errno));
  }
  return bytes;
}

}  // namespace cudadsp
