// A SigMF recording: what its metadata says, checked against the size of its data.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gpucore/files/byte_source.h"
#include "gpucore/files/raw_samples.h"

namespace cudadsp {

inline constexpr std::string_view kSigmfMetaSuffix = ".sigmf-meta";
inline constexpr std::string_view kSigmfDataSuffix = ".sigmf-data";

struct SigmfRecording {
  // Frames that lie in one piece in the file.
  struct Capture {
    std::int64_t firstFrame = 0;
    std::int64_t endFrame = 0;
    std::uint64_t firstByte = 0;
    std::optional<double> frequency;
    std::vector<double> channelFrequencies;  // behind a tuner; else empty
    double rate = 0;
    std::string datetime;  // of its first sample, as it is written; may be empty
    bool goesOn = false;   // the metadata shows that no time passed since the one before
  };

  std::unique_ptr<ByteSource> data;
  RawLayout layout;               // with the global rate, and no centre frequency
  std::vector<Capture> captures;  // in order from frame 0; at least one, and none empty
  std::string sha512;             // in lower case; empty unless the data file holds only samples
  std::vector<std::string> warnings;

  [[nodiscard]] std::int64_t frames() const { return captures.back().endFrame; }
  // The last one for a frame beyond the end.
  [[nodiscard]] const Capture& captureAt(std::int64_t frame) const;
  [[nodiscard]] StreamFormat streamOf(const Capture& capture) const;
};

// The common name of a pair of files, from that of either one or from itself.
std::string sigmfStemOf(const std::string& location);
bool namesAnArchive(std::string location);

using OpenByName = std::function<std::unique_ptr<ByteSource>(const std::string& name)>;

// A `rate` stands in for all of the metadata's. Throws a FileError that names the file, the field
// and the cause.
SigmfRecording readSigmf(const std::string& stem, std::optional<double> rate,
                         const OpenByName& open);

}  // namespace cudadsp
