#include "gpucore/files/sigmf.h"

#include <algorithm>
#include <array>

#include "gpucore/files/json_fields.h"
#include "gpucore/files/scan.h"

namespace cudadsp {
namespace {

using files::Fields;
using files::Json;

constexpr std::uint64_t kMaxMetadataBytes = std::uint64_t{32} << 20;

RawLayout layoutOf(const Fields& global) {
  struct Datatype {
    std::string_view name;
    SampleType type;
  };
  static constexpr auto kDatatypes = std::to_array<Datatype>({{"f32", SampleType::F32},
                                                              {"f64", SampleType::F64},
                                                              {"i32", SampleType::S32},
                                                              {"u32", SampleType::S32},
                                                              {"i16", SampleType::S16},
                                                              {"u16", SampleType::S16},
                                                              {"i8", SampleType::S8},
                                                              {"u8", SampleType::U8}});
  const std::string datatype = global.text("core:datatype");
  std::string_view order = datatype;
  const std::string_view domain = files::take(order, 1);
  const auto* const found =
      std::ranges::find(kDatatypes, files::takeUntil(order, "_"), &Datatype::name);
  const bool oneByte = found != kDatatypes.end() && sampleBytes(found->type) == 1;
  if ((domain != "c" && domain != "r") || found == kDatatypes.end() ||
      (order != "_le" && order != "_be" && !order.empty())) {
    global.refuse("core:datatype",
                  "it must be c or r, then f32, f64, i32, u32, i16, u16, i8 or u8, and perhaps "
                  "_le or _be");
  }
  const bool complex = domain == "c";
  // Unsigned complex bytes come from RTL-SDR receivers.
  RawLayout layout = rawLayoutOf(complex ? StreamKind::Iq : StreamKind::Audio,
                                 complex && found->name == "u8" ? SampleType::RtlU8 : found->type);
  layout.bigEndian = !oneByte && order == "_be";
  layout.offsetBinary = !oneByte && found->name.starts_with('u');
  return layout;
}

void readSignal(const Fields& global, std::optional<double> rate, StreamFormat& stream) {
  const std::int64_t channels = global.count("core:num_channels").value_or(1);
  if (channels < kChannelRange.lowest || channels > kChannelRange.highest) {
    global.refuse("core:num_channels", concat("it must be from 1 to ", kChannelRange.highest));
  }
  stream.channels = static_cast<int>(channels);
  stream.channelSpacing = global.number("cudadsp:channel_spacing").value_or(0);
  stream.channelMask = global.index("cudadsp:channel_mask");
  stream.rate = rate ? *rate : global.number("core:sample_rate").value_or(0);
  try {
    stream.validate();
  } catch (const FormatError& error) {
    if (rate) throw SettingError("sample-rate=", *rate, ": ", error.what());
    global.refuse("core:sample_rate",
                  stream.rate > 0 ? concat(error.what(), "; set the property sample-rate to one")
                                  : "give one above 0, there or with the property sample-rate");
  }
}

std::string dataPathOf(const Fields& global, const std::string& stem) {
  const std::string dataset = global.text("core:dataset");
  if (dataset.empty()) {
    if (global.is("core:metadata_only", true)) {
      global.refuse("core:metadata_only", "there are no samples to play");
    }
    return concat(stem, kSigmfDataSuffix);
  }
  if (std::ranges::any_of(dataset, [](char c) { return c == '/' || c == '\0'; })) {
    global.refuse("core:dataset", "it must name a file beside the metadata, without a folder");
  }
  return stem.substr(0, stem.rfind('/') + 1) + dataset;
}

// Indices count from core:offset, though some recorders count from the file's start all the same.
std::uint64_t originOf(const Fields& global, const std::vector<Fields>& captures) {
  const std::uint64_t offset = global.index("core:offset").value_or(0);
  return captures.empty() || captures.front().index("core:sample_start") >= offset ? offset : 0;
}

// SDRangel changes the rate between captures, and writes 0 or nothing for the global one.
double rateOf(const Fields& capture, StreamFormat stream) {
  const double own = capture.number("sdrangel:sample_rate").value_or(0);
  if (own != 0) stream.rate = own;
  try {
    stream.validate();
  } catch (const FormatError& error) {
    capture.refuse("sdrangel:sample_rate", error.what());
  }
  return stream.rate;
}

// No sample depends on it, so a wrong one is no error.
std::string datetimeOf(const Fields& capture) {
  const Json* value = capture.find("core:datetime");
  return value != nullptr && value->is_string() ? value->get<std::string>() : "";
}

// `dataBytes` is the size of the file without its trailing bytes.
void readCaptures(const std::vector<Fields>& listed, std::uint64_t origin, std::uint64_t dataBytes,
                  std::optional<double> rate, SigmfRecording& recording) {
  const std::uint64_t frameBytes = recording.layout.rawFrameBytes();
  auto& captures = recording.captures;
  captures.emplace_back().rate =
      recording.layout.stream.rate;  // for any samples before the first that is listed
  std::uint64_t headerBytes = 0;
  std::optional<std::uint64_t> lastSlip;
  for (const Fields& fields : listed) {
    const std::optional<std::uint64_t> start = fields.index("core:sample_start");
    if (!start && listed.size() > 1) fields.refuse("core:sample_start", "each capture needs one");
    const std::uint64_t frame = start.value_or(origin) - origin;
    if (start.value_or(origin) < origin + static_cast<std::uint64_t>(captures.back().firstFrame)) {
      fields.refuse("core:sample_start", "captures must be in ascending order");
    }
    const std::int64_t header = fields.count("core:header_bytes").value_or(0);
    headerBytes += static_cast<std::uint64_t>(header);
    if (headerBytes > dataBytes || frame > (dataBytes - headerBytes) / frameBytes) {
      fields.refuse(
          headerBytes > dataBytes ? "core:header_bytes" : "core:sample_start",
          concat("that lies past the end of ", recording.data->name(), "; is it truncated?"));
    }
    const std::optional<std::uint64_t> counted = fields.index("core:global_index");
    const std::uint64_t slip = counted ? *counted - (frame + origin) : lastSlip.value_or(0);
    // Without the receiver's own count, only a capture that just skips a header follows at once.
    const bool goesOn =
        counted ? slip == lastSlip : header > 0 && fields.find("core:datetime") == nullptr;
    captures.back().endFrame = static_cast<std::int64_t>(frame);
    captures.push_back({.firstFrame = static_cast<std::int64_t>(frame),
                        .firstByte = headerBytes + frame * frameBytes,
                        .frequency = fields.number("core:frequency"),
                        .channelFrequencies = fields.numbers("cudadsp:channel_frequencies",
                                                             recording.layout.stream.channels),
                        .rate = rate ? *rate : rateOf(fields, recording.layout.stream),
                        .datetime = datetimeOf(fields),
                        .goesOn = goesOn});
    lastSlip = slip;
  }

  const std::uint64_t rest = dataBytes - captures.back().firstByte;
  if (rest % frameBytes != 0) {
    recording.warnings.push_back(
        concat(recording.data->name(), ": ends ", rest % frameBytes, " bytes into a sample of ",
               frameBytes, ": it is truncated, or core:datatype or core:num_channels is wrong"));
  }
  captures.back().endFrame =
      captures.back().firstFrame + static_cast<std::int64_t>(rest / frameBytes);
  std::erase_if(captures,
                [](const auto& capture) { return capture.firstFrame == capture.endFrame; });
  if (captures.empty()) throw FileError(recording.data->name(), ": is empty: it holds no samples");
}

void noteDoubts(const Fields& top, const Fields& global, std::uint64_t origin,
                SigmfRecording& recording) {
  const auto end = static_cast<double>(origin) + static_cast<double>(recording.frames());
  for (const Fields& annotation : top.objects("annotations")) {
    const double reach = annotation.number("core:sample_start").value_or(0) +
                         annotation.number("core:sample_count").value_or(0);
    if (reach <= end) continue;
    recording.warnings.push_back(concat(recording.data->name(),
                                        ": may be truncated: it ends at sample ", end,
                                        ", and an annotation at ", reach));
    break;
  }
  // Before version 1.0 this was an object.
  const Json* extensions = global.find("core:extensions");
  if (extensions == nullptr || !extensions->is_array()) return;
  for (const Fields& extension : global.objects("core:extensions")) {
    if (!extension.is("optional", false)) continue;
    recording.warnings.push_back(concat(recording.data->name(), ": is read without the extension ",
                                        files::excerpt(extension.text("name")),
                                        ", which its metadata calls required"));
    break;
  }
}

SigmfRecording recordingOf(const Json& json, const std::string& stem, std::optional<double> rate,
                           const OpenByName& open) {
  const Fields top(json, "the metadata");
  if (top.find("global") == nullptr) top.refuse("global", "it is not a SigMF recording's");
  const Fields global(*top.find("global"), "global");
  SigmfRecording recording{.layout = layoutOf(global)};
  readSignal(global, rate, recording.layout.stream);
  recording.data = open(dataPathOf(global, stem));

  const std::uint64_t fileBytes = recording.data->size();
  const auto trailing = static_cast<std::uint64_t>(global.count("core:trailing_bytes").value_or(0));
  if (trailing > fileBytes) {
    global.refuse("core:trailing_bytes",
                  concat(recording.data->name(), " is shorter; is it truncated?"));
  }
  const std::vector<Fields> captures = top.objects("captures");
  const std::uint64_t origin = originOf(global, captures);
  readCaptures(captures, origin, fileBytes - trailing, rate, recording);
  noteDoubts(top, global, origin, recording);
  if (static_cast<std::uint64_t>(recording.frames()) * recording.layout.rawFrameBytes() ==
      fileBytes) {
    recording.sha512 = global.text("core:sha512");
    std::ranges::transform(recording.sha512, recording.sha512.begin(), files::toLower);
  }
  return recording;
}

}  // namespace

const SigmfRecording::Capture& SigmfRecording::captureAt(std::int64_t frame) const {
  return *std::prev(std::ranges::upper_bound(captures, frame, {}, &Capture::firstFrame));
}

StreamFormat SigmfRecording::streamOf(const Capture& capture) const {
  StreamFormat stream = layout.stream;
  stream.rate = capture.rate;
  if (stream.kind != StreamKind::Iq) return stream;
  stream.centerFrequency = capture.frequency;
  stream.channelFrequencies = capture.channelFrequencies;
  return stream;
}

std::string sigmfStemOf(const std::string& location) {
  const bool suffixed =
      location.ends_with(kSigmfMetaSuffix) || location.ends_with(kSigmfDataSuffix);
  return location.substr(0, location.size() - (suffixed ? kSigmfMetaSuffix.size() : 0));
}

bool namesAnArchive(std::string location) {
  std::ranges::transform(location, location.begin(), files::toLower);
  return std::ranges::any_of(
      std::array{".sigmf", ".sigmf.gz", ".sigmf.xz", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".zip"},
      [&](const char* suffix) { return location.ends_with(suffix); });
}

SigmfRecording readSigmf(const std::string& stem, std::optional<double> rate,
                         const OpenByName& open) {
  const std::unique_ptr<ByteSource> metadata = open(concat(stem, kSigmfMetaSuffix));
  try {
    if (metadata->size() > kMaxMetadataBytes) {
      throw FormatError("has ", metadata->size(), " bytes, and the limit is ",
                        kMaxMetadataBytes >> 20, " MiB");
    }
    std::string text(metadata->size(), '\0');
    metadata->read(0, std::as_writable_bytes(std::span(text)));
    return recordingOf(files::parseJson(text), stem, rate, open);
  } catch (const FormatError& error) {
    throw FileError(metadata->name(), ": ", error.what());
  }
}

}  // namespace cudadsp
