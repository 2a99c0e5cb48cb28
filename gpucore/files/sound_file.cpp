#include "gpucore/files/sound_file.h"

#include <sndfile.h>

#include <cmath>
#include <memory>

#include "gpucore/error.h"
#include "gpucore/files/file.h"
#include "gpucore/files/scan.h"
#include "gpucore/files/table.h"

namespace cudadsp {
namespace {

// libsndfile reads as much as there is of such a file, and says nothing.
void refuseCutChunk(const std::string& path) {
  constexpr std::uint64_t kUnknownLength = 0x7fff0000;  // or more, from a writer that cannot seek
  const std::string start = readStartOfFile(path, 8);
  const bool bigEndian = start.starts_with("FORM") || start.starts_with("RIFX");
  if (start.size() < 8 || !(bigEndian || start.starts_with("RIFF"))) return;
  std::uint64_t length = 0;
  for (int i = 0; i < 4; ++i) {
    length = length << 8 | static_cast<unsigned char>(start[bigEndian ? 4 + i : 7 - i]);
  }
  // The length should leave out the first 8 bytes, but some writers count them.
  const std::uint64_t size = sizeOfFile(path);
  if (length > size && length < kUnknownLength) {
    throw FileError(path, ": is cut short: it has ", size, " of its ", length + 8, " bytes");
  }
}

}  // namespace

bool isSoundFile(const std::string& path) {
  const std::string start = readStartOfFile(path, 64);
  return files::has(start, '\0') &&
         files::isOneOf(start.substr(0, 4),
                        {"RIFF", "RIFX", "RF64", "FORM", "fLaC", "OggS", "caff", ".snd"});
}

Sound readSoundFile(const std::string& path) {
  refuseCutChunk(path);
  SF_INFO info{};
  const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file(sf_open(path.c_str(), SFM_READ, &info),
                                                         sf_close);
  if (!file) throw FileError(path, ": cannot be read as sound: ", sf_strerror(nullptr));

  // In pieces, because the header's count of frames may be unknown or wrong.
  const auto channels = static_cast<std::size_t>(info.channels);
  std::vector<double> piece(4096 * channels);
  Matrix samples{.columns = channels};
  while (const sf_count_t frames =
             sf_readf_double(file.get(), piece.data(), std::ssize(piece) / info.channels)) {
    samples.values.insert(samples.values.end(), piece.begin(),
                          piece.begin() + frames * info.channels);
    if (samples.rows() > files::kMaxTableCells || samples.values.size() > files::kMaxArrayCells) {
      throw FileError(path, ": the limit is ", files::kMaxTableCells, " samples a channel, and ",
                      files::kMaxArrayCells, " in all");
    }
  }
  if (info.frames != SF_COUNT_MAX && static_cast<sf_count_t>(samples.rows()) < info.frames) {
    throw FileError(path, ": is cut short or damaged after ", samples.rows(), " of its ",
                    info.frames, " samples");
  }
  if (samples.values.empty()) throw FileError(path, ": is empty: it holds no samples");
  const auto bad = std::ranges::find_if(samples.values, [](double x) { return !std::isfinite(x); });
  if (bad != samples.values.end()) {
    const auto index = bad - samples.values.begin();
    throw FileError(path, ": sample ", index / info.channels, " of channel ", index % info.channels,
                    " is not a finite number");
  }
  return {std::move(samples), static_cast<double>(info.samplerate)};
}

}  // namespace cudadsp
