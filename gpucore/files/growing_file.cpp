#include "gpucore/files/growing_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <random>
#include <system_error>

#include "gpucore/error.h"

namespace cudadsp::files {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const std::string& path, int cause = errno) {
  throw FileError(path, ": cannot be written: ", std::generic_category().message(cause));
}

// A link to another disk stays a link.
fs::path targetOf(const std::string& path) {
  constexpr int kMostLinks = 40;
  fs::path target = fs::absolute(path);
  std::error_code ignored;
  for (int links = 0; fs::is_symlink(target, ignored); ++links) {
    if (links == kMostLinks) fail(path, ELOOP);
    target = target.parent_path() / fs::read_symlink(target);
  }
  return target;
}

}  // namespace

void GrowingFile::checkWritable(const std::string& path) {
  const fs::path target = targetOf(path);
  struct stat older{};
  if (stat(target.c_str(), &older) == 0) {
    if (!S_ISREG(older.st_mode)) throw FileError(path, ": is not a regular file");
    if (access(target.c_str(), W_OK) != 0) fail(path);
  } else if (errno != ENOENT) {
    fail(path);
  }
  if (access(target.parent_path().c_str(), W_OK | X_OK) != 0) fail(path);
}

GrowingFile::GrowingFile(const std::string& path)
    : path_(path),
      target_(targetOf(path)),
      draft_(fs::path(target_).replace_filename(concat(".cudadsp-", std::random_device()()))) {
  checkWritable(path);
  // What was private stays so.
  struct stat older{};
  const mode_t mode = stat(target_.c_str(), &older) == 0 ? older.st_mode & 0777 : 0666;
  file_ = Descriptor(open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (file_.get() < 0) fail(path_);
}

GrowingFile::~GrowingFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

void GrowingFile::write(std::uint64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written =
        pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) fail(path_, written == 0 ? ENOSPC : errno);
    bytes = bytes.subspan(static_cast<std::size_t>(written));
    offset += static_cast<std::uint64_t>(written);
    size_ = std::max(size_, offset);
  }
}

void GrowingFile::shortenTo(std::uint64_t size) {
  if (size >= size_) return;
  if (ftruncate(file_.get(), static_cast<off_t>(size)) != 0) fail(path_);
  size_ = size;
}

void GrowingFile::removeOlderFile() const {
  if (unlink(target_.c_str()) != 0 && errno != ENOENT) fail(path_);
}

void GrowingFile::takeItsPlace() {
  if (rename(draft_.c_str(), target_.c_str()) != 0) fail(path_);
  draft_.clear();
}

void GrowingFile::close() {
  if (::close(file_.release()) != 0 && errno != EINTR) fail(path_);
}

}  // namespace cudadsp::files
