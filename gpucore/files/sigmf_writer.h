// Writes a SigMF recording so that it opens at any moment, should the process die or the disk fill.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gpucore/files/growing_file.h"
#include "gpucore/format/stream_format.h"

namespace cudadsp {

struct CaptureNotes {
  std::optional<double> frequency;
  std::vector<double> channelFrequencies;
  // The frames that are missing before it; nothing after a break of unknown length.
  std::optional<std::int64_t> lostFrames = 0;
  std::string datetime;  // of its first sample, in ISO 8601; may be empty
};

class SigmfWriter {
 public:
  // Few enough for readSigmf's limits.
  static constexpr std::uint64_t kMostMetadataBytes = 16 << 20;

  // `stem` is the files' name without a suffix. A recording of that name stays as it is until a
  // whole frame has been written. Every failure is a FileError.
  SigmfWriter(const std::string& stem, const StreamFormat& stream, const std::string& description);

  static void checkWritable(const std::string& stem);
  static bool exists(const std::string& stem);

  [[nodiscard]] std::int64_t frames() const;
  [[nodiscard]] bool isFull() const { return metadata_.size() > kMostMetadataBytes; }
  // Whether frames of `stream` can follow in this recording.
  [[nodiscard]] bool takes(const StreamFormat& stream) const;

  // Comes before the first samples. The capture must be given samples next.
  void beginCapture(const CaptureNotes& notes);
  // May end inside a frame, which the next call goes on with.
  void write(std::span<const std::byte> samples);
  // Leaves out a last frame that is not whole, and returns the count of its bytes.
  std::size_t dropPartialFrame();
  void close();

 private:
  void putInPlace();

  StreamFormat stream_;
  files::GrowingFile data_;
  files::GrowingFile metadata_;
  std::uint64_t capturesEnd_ = 0;  // in the metadata
  bool hasCapture_ = false;
  std::int64_t lostFrames_ = 0;
  bool inPlace_ = false;
};

}  // namespace cudadsp
