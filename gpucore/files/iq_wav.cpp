#include "gpucore/files/iq_wav.h"

#include <fcntl.h>
#include <sndfile.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <filesystem>

#include "gpucore/files/descriptor.h"
#include "gpucore/files/file.h"
#include "gpucore/files/scan.h"

namespace cudadsp {
namespace {

constexpr std::size_t kChunkHeaderBytes = 8;
constexpr std::string_view kDigits = "0123456789.";

template <class Number>
Number numberAt(std::string_view bytes, std::size_t offset) {
  Number number{};
  if (offset + sizeof number <= bytes.size()) std::memcpy(&number, &bytes[offset], sizeof number);
  return number;
}

std::optional<double> positiveNumberIn(std::string_view text) {
  double number = 0;
  std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  return number > 0 && number <= 1e12 ? std::optional(number) : std::nullopt;
}

std::string chunkOf(SNDFILE* file, std::string_view name) {
  constexpr unsigned kMostBytes = 1 << 16;
  SF_CHUNK_INFO chunk{.id_size = static_cast<unsigned>(name.size())};
  name.copy(chunk.id, name.size());
  const SF_CHUNK_ITERATOR* found = sf_get_chunk_iterator(file, &chunk);
  if (found == nullptr || sf_get_chunk_size(found, &chunk) != SF_ERR_NO_ERROR) return "";
  chunk.datalen = std::min(chunk.datalen, kMostBytes);
  std::string bytes(chunk.datalen, '\0');
  chunk.data = bytes.data();
  return sf_get_chunk_data(found, &chunk) == SF_ERR_NO_ERROR ? bytes : "";
}

// Most programs store two dates and then the frequency. SDR Console stores XML, in UTF-16.
std::optional<double> frequencyInAuxi(const std::string& chunk) {
  constexpr std::size_t kDatesBytes = 32;
  constexpr std::string_view kAttribute = "RadioCenterFreq=\"";
  std::string text = chunk;
  std::erase(text, '\0');
  if (const std::size_t at = text.find(kAttribute); at != std::string::npos) {
    return positiveNumberIn(std::string_view(text).substr(at + kAttribute.size()));
  }
  const auto hertz = numberAt<std::uint32_t>(chunk, kDatesBytes);
  return hertz == 0 || text.find("<?xml") != std::string::npos ? std::nullopt
                                                               : std::optional<double>(hertz);
}

// As in baseband_100000000Hz_12-00-00.wav, or HDSDR_20240101_120000Z_7100kHz_RF.wav.
std::optional<double> frequencyInName(const std::string& path) {
  const std::string name = std::filesystem::path(path).stem();
  std::string_view rest = name;
  for (files::takeUntil(rest, "_"); !rest.empty();) {
    rest.remove_prefix(1);
    std::string_view unit = files::takeUntil(rest, "_");
    const std::string_view digits =
        files::take(unit, std::min(unit.find_first_not_of(kDigits), unit.size()));
    const std::optional<double> number = positiveNumberIn(digits);
    if (number && unit == "Hz") return number;
    if (number && unit == "kHz") return std::round(*number * 1e3);
    if (number && unit == "MHz") return std::round(*number * 1e6);
  }
  return std::nullopt;
}

RawLayout layoutOf(const std::string& path, const SF_INFO& info) {
  static constexpr auto kTypes =
      std::to_array<std::pair<int, SampleType>>({{SF_FORMAT_PCM_U8, SampleType::U8},
                                                 {SF_FORMAT_PCM_16, SampleType::S16},
                                                 {SF_FORMAT_PCM_24, SampleType::S24},
                                                 {SF_FORMAT_PCM_32, SampleType::S32},
                                                 {SF_FORMAT_FLOAT, SampleType::F32},
                                                 {SF_FORMAT_DOUBLE, SampleType::F64}});
  const auto* const found = std::ranges::find(kTypes, info.format & SF_FORMAT_SUBMASK,
                                              &std::pair<int, SampleType>::first);
  if (found == kTypes.end()) throw FileError(path, ": is compressed, which IQ never is");
  if (info.channels % 2 != 0) {
    throw FileError(path, ": is not IQ, which has two channels, since it has ", info.channels,
                    "; play audio with filesrc and wavparse");
  }
  RawLayout layout = rawLayoutOf(StreamKind::Iq, found->second);
  layout.stream.channels = info.channels / 2;
  layout.stream.rate = info.samplerate;
  return layout;
}

// Whether the bytes from `offset` on are tags or the like, and no samples.
bool holdsNoSamplesFrom(ByteSource& file, std::uint64_t offset) {
  offset += offset % 2;
  if (offset + kChunkHeaderBytes > file.size()) return true;
  std::string header(kChunkHeaderBytes, '\0');
  file.read(offset, std::as_writable_bytes(std::span(header)));
  constexpr std::uint64_t kLargestTags = 16 << 20;
  const std::uint64_t rest = file.size() - offset;
  if (rest > kLargestTags) return false;
  return header.starts_with("ID3") || header.starts_with("TAG") ||
         (numberAt<std::uint32_t>(header, 4) <= rest &&
          std::all_of(header.begin(), header.begin() + 4,
                      [](char c) { return c >= ' ' && c <= '~'; }));
}

std::uint64_t lengthInHeader(const std::string& path) {
  const std::string start = readStartOfFile(path, 32);
  return start.starts_with("RIFF") ? numberAt<std::uint32_t>(start, 4)
                                   : numberAt<std::uint64_t>(start, 20);
}

}  // namespace

bool isWavFile(const std::string& path) {
  const std::string start = readStartOfFile(path, 12);
  return (start.starts_with("RIFF") || start.starts_with("RF64")) && start.ends_with("WAVE");
}

SigmfRecording readIqWav(const std::string& path, std::optional<double> rate) {
  SigmfRecording recording{.data = openFile(path)};
  const files::Descriptor descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  SF_INFO info{};
  // It closes its descriptor on some failures, whatever it is told, so it gets one of its own.
  const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file(
      sf_open_fd(fcntl(descriptor.get(), F_DUPFD_CLOEXEC, 0), SFM_READ, &info, SF_TRUE), sf_close);
  if (!file) throw FileError(path, ": cannot be read as a WAV file: ", sf_strerror(nullptr));
  recording.layout = layoutOf(path, info);
  if (rate) recording.layout.stream.rate = *rate;
  recording.layout.stream.validate();

  sf_seek(file.get(), 0, SEEK_SET);
  const std::uint64_t size = recording.data->size();
  const auto start =
      std::min(static_cast<std::uint64_t>(lseek(descriptor.get(), 0, SEEK_CUR)), size);
  const std::uint64_t frameBytes = recording.layout.rawFrameBytes();
  const std::uint64_t most = (size - start) / frameBytes;
  std::uint64_t frames = std::min(static_cast<std::uint64_t>(info.frames), most);
  // A recorder that was killed leaves an early length, and at 4 GiB the length wraps around.
  if (frames < most && !holdsNoSamplesFrom(*recording.data, start + frames * frameBytes)) {
    recording.warnings.push_back(concat(path, ": its header gives ", frames, " samples, but ", most,
                                        " follow, and all of them are played"));
    frames = most;
  } else if (lengthInHeader(path) > size) {
    recording.warnings.push_back(
        concat(path, ": is shorter than its header says: it is truncated, or was never finished"));
  }
  if (frames == 0) throw FileError(path, ": is empty: it holds no samples");

  const std::optional<double> frequency = frequencyInAuxi(chunkOf(file.get(), "auxi"));
  recording.captures.push_back({.endFrame = static_cast<std::int64_t>(frames),
                                .firstByte = start,
                                .frequency = frequency ? frequency : frequencyInName(path),
                                .rate = recording.layout.stream.rate});
  return recording;
}

}  // namespace cudadsp
