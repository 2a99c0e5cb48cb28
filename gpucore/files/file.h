#pragma once

#include <cstdint>
#include <string>

namespace cudadsp {

// Throws a FileError unless `path` is a regular file: a pipe or a device could block for ever.
std::uint64_t sizeOfFile(const std::string& path);

// All its bytes. Throws a FileError that names the path and the cause.
std::string readFile(const std::string& path, std::uint64_t maxBytes);

// As readFile, but only so many bytes, or all of a shorter file.
std::string readStartOfFile(const std::string& path, std::uint64_t count);

}  // namespace cudadsp
