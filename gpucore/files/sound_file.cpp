#include "gpucore/files/sound_file.h"

#include <sndfile.h>

#include <array>
#include <cmath>
#include <memory>

#include "gpucore/error.h"
#include "gpucore/files/file.h"
#include "gpucore/files/scan.h"
#include "gpucore/files/table.h"

namespace cudadsp {
namespace {

constexpr std::size_t kTellingBytes = 64;

// Where a header gives the file's length, give or take the header itself.
struct LengthField {
  std::string_view magic;
  std::size_t offset;
  std::size_t bytes;
  bool bigEndian;
};

constexpr std::array kLengthFields{
    LengthField{"RIFF", 4, 4, false},  LengthField{"RIFX", 4, 4, true},
    LengthField{"RF64", 20, 8, false}, LengthField{"riff", 16, 8, false},
    LengthField{"FORM", 4, 4, true},   LengthField{".snd", 8, 4, true}};

// libsndfile takes all the rest of such a file for samples, also its tags, and says nothing.
void refuseWrongLength(const std::string& path) {
  const std::string start = readStartOfFile(path, 32);
  for (const auto& [magic, offset, bytes, bigEndian] : kLengthFields) {
    if (!start.starts_with(magic) || start.size() < offset + bytes) continue;
    std::uint64_t length = 0;
    for (std::size_t i = 0; i < bytes; ++i) {
      length =
          length << 8 | static_cast<unsigned char>(start[offset + (bigEndian ? i : bytes - 1 - i)]);
    }
    if (const std::uint64_t size = sizeOfFile(path); length > size) {
      throw FileError(path, ": is cut short, or was written to a pipe: it has ", size,
                      " bytes, but its header gives ", length);
    }
  }
}

}  // namespace

bool startsAsSound(std::string_view bytes) {
  return files::has(bytes.substr(0, kTellingBytes), '\0') &&
         files::isOneOf(bytes.substr(0, 4),
                        {"RIFF", "RIFX", "RF64", "FORM", "fLaC", "OggS", "caff", ".snd"});
}

bool isSoundFile(const std::string& path) {
  return startsAsSound(readStartOfFile(path, kTellingBytes));
}

Sound readSoundFile(const std::string& path) {
  refuseWrongLength(path);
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
