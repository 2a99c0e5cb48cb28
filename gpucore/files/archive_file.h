// Reads the members of a tar or zip archive, without unpacking any to a disk.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gpucore/files/byte_source.h"

namespace cudadsp {

struct ArchiveMember {
  std::string name;
  std::uint64_t size = 0;
  int index = 0;
  std::optional<std::uint64_t> start;  // in the archive, if it lies there in one piece, as it is
};

// Its regular files. A compressed tar archive has to be read to its end for this. Throws a
// FileError for one that is damaged or cut short.
std::vector<ArchiveMember> listArchive(const std::string& path);

// To go back in a compressed member costs a new start from the archive's beginning.
std::unique_ptr<ByteSource> openMember(const std::string& path, const ArchiveMember& member);

}  // namespace cudadsp
