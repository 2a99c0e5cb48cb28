#include "gpucore/files/archive_file.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>

#include "gpucore/error.h"
#include "gpucore/files/file.h"

namespace cudadsp {
namespace {

constexpr int kMostMembers = 1 << 16;
constexpr std::size_t kMostNameBytes = 4096;
constexpr std::size_t kBlockBytes = 1 << 18;

// One pass through an archive.
class Reader {
 public:
  explicit Reader(const std::string& path) : path_(path) {
    archive_read_support_format_tar(archive_.get());
    archive_read_support_format_zip_seekable(archive_.get());
    archive_read_support_filter_gzip(archive_.get());
    archive_read_support_filter_xz(archive_.get());
    if (archive_read_open_filename(archive_.get(), path.c_str(), kBlockBytes) != ARCHIVE_OK) fail();
  }

  // Nothing at the end.
  std::optional<ArchiveMember> nextFile() {
    for (archive_entry* entry = nullptr;;) {
      const int status = archive_read_next_header(archive_.get(), &entry);
      if (status == ARCHIVE_EOF) return std::nullopt;
      // It warns of a name that the locale cannot spell.
      if (status != ARCHIVE_OK && status != ARCHIVE_WARN) fail();
      if (++headers_ > kMostMembers)
        throw FileError(path_, ": the limit is ", kMostMembers, " files");
      if (archive_entry_filetype(entry) == AE_IFREG) return describe(entry);
    }
  }

  void read(std::span<std::byte> bytes) {
    while (!bytes.empty()) {
      const la_ssize_t count = archive_read_data(archive_.get(), bytes.data(), bytes.size());
      if (count <= 0) fail();
      bytes = bytes.subspan(static_cast<std::size_t>(count));
    }
  }

  // A member's checksum is compared when its end is read.
  void readEnd() {
    std::byte none{};
    if (archive_read_data(archive_.get(), &none, 1) < 0) fail();
  }

 private:
  [[noreturn]] void fail() const {
    const char* cause = archive_error_string(archive_.get());
    throw FileError(path_, ": cannot be read as an archive: ",
                    cause != nullptr ? cause : "it is cut short or damaged");
  }

  ArchiveMember describe(archive_entry* entry) const {
    const char* name = archive_entry_pathname(entry);
    if (name == nullptr) name = archive_entry_pathname_utf8(entry);
    ArchiveMember member{
        .name =
            std::string(std::string_view(name != nullptr ? name : "").substr(0, kMostNameBytes)),
        .size = static_cast<std::uint64_t>(std::max<la_int64_t>(archive_entry_size(entry), 0)),
        .index = headers_};
    if ((archive_format(archive_.get()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR &&
        archive_filter_code(archive_.get(), 0) == ARCHIVE_FILTER_NONE &&
        archive_entry_sparse_count(entry) == 0) {
      member.start = archive_filter_bytes(archive_.get(), 0);
    }
    return member;
  }

  std::string path_;
  std::unique_ptr<archive, decltype(&archive_read_free)> archive_{archive_read_new(),
                                                                  archive_read_free};
  int headers_ = 0;
};

class PackedMember final : public ByteSource {
 public:
  PackedMember(std::string path, const ArchiveMember& member, std::string name)
      : ByteSource(std::move(name), member.size), path_(std::move(path)), index_(member.index) {}

  void read(std::uint64_t offset, std::span<std::byte> bytes) override {
    // A failure leaves no reader, whose place would be unknown.
    std::unique_ptr<Reader> reader = std::move(reader_);
    if (!reader || offset < position_) {
      reader = openAtMember();
      position_ = 0;
    }
    std::vector<std::byte> skipped;
    for (; position_ < offset; position_ += skipped.size()) {
      skipped.resize(std::min<std::uint64_t>(kBlockBytes, offset - position_));
      reader->read(skipped);
    }
    reader->read(bytes);
    position_ += bytes.size();
    if (position_ == size()) reader->readEnd();
    reader_ = std::move(reader);
  }

 private:
  [[nodiscard]] std::unique_ptr<Reader> openAtMember() const {
    auto reader = std::make_unique<Reader>(path_);
    while (const std::optional<ArchiveMember> member = reader->nextFile()) {
      if (member->index == index_) return reader;
    }
    throw FileError(name(), ": is gone: was the archive changed meanwhile?");
  }

  std::string path_;
  int index_;
  std::unique_ptr<Reader> reader_;
  std::uint64_t position_ = 0;
};

}  // namespace

std::vector<ArchiveMember> listArchive(const std::string& path) {
  if (sizeOfFile(path) == 0) throw FileError(path, ": is empty");
  std::vector<ArchiveMember> members;
  Reader reader(path);
  while (std::optional<ArchiveMember> member = reader.nextFile()) {
    members.push_back(std::move(*member));
  }
  return members;
}

std::unique_ptr<ByteSource> openMember(const std::string& path, const ArchiveMember& member) {
  std::string name = concat(path, ": ", member.name);
  if (member.start) return openPartOfFile(path, *member.start, member.size, std::move(name));
  return std::make_unique<PackedMember>(path, member, std::move(name));
}

}  // namespace cudadsp
