#include "gpucore/files/sigmf_writer.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "gpucore/files/sigmf.h"

namespace cudadsp {
namespace {

using Json = nlohmann::json;

// The captures come last in the metadata, so that adding one moves only this.
constexpr std::string_view kClosing = "\n]}\n";

std::span<const std::byte> bytesOf(std::string_view text) { return std::as_bytes(std::span(text)); }

std::string datatypeOf(const StreamFormat& stream) {
  const bool isUnsigned = stream.type == SampleType::U8 || stream.type == SampleType::RtlU8;
  const char* integer = isUnsigned ? "u" : "i";
  const int bytes = sampleBytes(stream.type);
  if (bytes == 3) throw FormatError("SigMF has no datatype of 24 bits");
  return concat(stream.isComplex() ? "c" : "r", isFloat(stream.type) ? "f" : integer, 8 * bytes,
                bytes > 1 ? "_le" : "");
}

Json globalOf(const StreamFormat& stream, const std::string& description) {
  Json global{{"core:version", "1.2.0"},
              {"core:datatype", datatypeOf(stream)},
              {"core:sample_rate", stream.rate},
              {"core:num_channels", stream.channels},
              {"core:recorder", "gst-cudadsp"}};
  if (!description.empty()) global["core:description"] = description;
  if (stream.channels > 1) {
    global["core:extensions"].push_back(
        {{"name", "cudadsp"}, {"version", "1.0.0"}, {"optional", true}});
    if (stream.channelSpacing != 0) global["cudadsp:channel_spacing"] = stream.channelSpacing;
    if (stream.channelMask.value_or(0) != 0) global["cudadsp:channel_mask"] = *stream.channelMask;
  }
  return global;
}

}  // namespace

SigmfWriter::SigmfWriter(const std::string& stem, const StreamFormat& stream,
                         const std::string& description)
    : stream_(stream),
      data_(concat(stem, kSigmfDataSuffix)),
      metadata_(concat(stem, kSigmfMetaSuffix)) {
  const std::string global =
      globalOf(stream, description).dump(2, ' ', false, Json::error_handler_t::replace);
  metadata_.append(
      bytesOf(concat("{\"global\": ", global, ",\n\"annotations\": [],\n\"captures\": [")));
  capturesEnd_ = metadata_.size();
}

void SigmfWriter::checkWritable(const std::string& stem) {
  files::GrowingFile::checkWritable(concat(stem, kSigmfDataSuffix));
  files::GrowingFile::checkWritable(concat(stem, kSigmfMetaSuffix));
}

bool SigmfWriter::exists(const std::string& stem) {
  std::error_code ignored;
  return std::filesystem::exists(concat(stem, kSigmfDataSuffix), ignored) ||
         std::filesystem::exists(concat(stem, kSigmfMetaSuffix), ignored);
}

std::int64_t SigmfWriter::frames() const {
  return static_cast<std::int64_t>(data_.size() / stream_.frameBytes());
}

bool SigmfWriter::takes(const StreamFormat& stream) const {
  return stream.kind == stream_.kind && stream.type == stream_.type &&
         stream.channels == stream_.channels && stream.rate == stream_.rate &&
         stream.channelSpacing == stream_.channelSpacing;
}

std::size_t SigmfWriter::dropPartialFrame() {
  const std::size_t rest = data_.size() % stream_.frameBytes();
  data_.shortenTo(data_.size() - rest);
  return rest;
}

void SigmfWriter::beginCapture(const CaptureNotes& notes) {
  dropPartialFrame();
  Json capture{{"core:sample_start", frames()}};
  if (notes.frequency) capture["core:frequency"] = *notes.frequency;
  if (!notes.channelFrequencies.empty()) {
    capture["cudadsp:channel_frequencies"] = notes.channelFrequencies;
  }
  if (!notes.datetime.empty()) capture["core:datetime"] = notes.datetime;
  if (hasCapture_) lostFrames_ += notes.lostFrames.value_or(0);
  if (notes.lostFrames || !hasCapture_) capture["core:global_index"] = frames() + lostFrames_;

  const std::string text = concat(hasCapture_ ? ",\n  " : "\n  ", capture.dump(), kClosing);
  // Blanks claim the room first: if the disk is full, they leave the metadata valid.
  metadata_.append(bytesOf(std::string(capturesEnd_ + text.size() - metadata_.size(), ' ')));
  metadata_.write(capturesEnd_, bytesOf(text));
  capturesEnd_ += text.size() - kClosing.size();
  hasCapture_ = true;
}

void SigmfWriter::write(std::span<const std::byte> samples) {
  try {
    data_.append(samples);
  } catch (const FileError&) {
    dropPartialFrame();
    // What fitted is worth keeping, but not at the price of an older recording.
    if (!inPlace_ && frames() > 0 && !data_.hasOlderFile() && !metadata_.hasOlderFile())
      putInPlace();
    throw;
  }
  if (!inPlace_ && frames() > 0) putInPlace();
}

void SigmfWriter::putInPlace() {
  // At no moment may old metadata describe the new samples.
  metadata_.removeOlderFile();
  data_.takeItsPlace();
  metadata_.takeItsPlace();
  inPlace_ = true;
}

void SigmfWriter::close() {
  dropPartialFrame();
  data_.close();
  metadata_.close();
}

}  // namespace cudadsp
