#include "plugins/common/caps.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <string_view>

#include "plugins/common/caps_fields.h"
#include "plugins/common/spectrum_caps.h"

namespace cudadsp::gst {
namespace {

// In the order of StreamKind.
constexpr std::array kMediaTypes{"audio/x-raw", "application/x-iq", "application/x-spectrum",
                                 "video/x-raw"};
constexpr std::array kLayoutNames{"interleaved", "non-interleaved"};

struct FormatName {
  StreamKind kind;
  const char* name;
  SampleType type;
  bool complex;
  Packing packing{};
};

// Within a kind, the one to prefer comes first.
constexpr auto kFormats = std::to_array<FormatName>({
    {StreamKind::Audio, "F32LE", SampleType::F32, false},
    {StreamKind::Audio, "F64LE", SampleType::F64, false},
    {StreamKind::Audio, "S32LE", SampleType::S32, false},
    {StreamKind::Audio, "S24LE", SampleType::S24, false},
    {StreamKind::Audio, "S16LE", SampleType::S16, false},
    {StreamKind::Audio, "S8", SampleType::S8, false},
    {StreamKind::Audio, "U8", SampleType::U8, false},
    {StreamKind::Audio, "S24_32LE", SampleType::S24, false, {.padded = true}},
    {StreamKind::Audio, "F32BE", SampleType::F32, false, {.bigEndian = true}},
    {StreamKind::Audio, "F64BE", SampleType::F64, false, {.bigEndian = true}},
    {StreamKind::Audio, "S32BE", SampleType::S32, false, {.bigEndian = true}},
    {StreamKind::Audio, "S24BE", SampleType::S24, false, {.bigEndian = true}},
    {StreamKind::Audio, "S24_32BE", SampleType::S24, false, {.bigEndian = true, .padded = true}},
    {StreamKind::Audio, "S16BE", SampleType::S16, false, {.bigEndian = true}},
    {StreamKind::Iq, "CF32LE", SampleType::F32, true},
    {StreamKind::Iq, "CF64LE", SampleType::F64, true},
    {StreamKind::Iq, "CS16LE", SampleType::S16, true},
    {StreamKind::Iq, "CS8", SampleType::S8, true},
    {StreamKind::Iq, "CU8", SampleType::RtlU8, true},
    {StreamKind::Spectrum, "F32LE", SampleType::F32, false},
    {StreamKind::Spectrum, "F64LE", SampleType::F64, false},
    {StreamKind::Spectrum, "CF32LE", SampleType::F32, true},
    {StreamKind::Spectrum, "CF64LE", SampleType::F64, true},
    // In the order of PixelFormat.
    {StreamKind::Video, "BGRx", SampleType::S32, false},
    {StreamKind::Video, "BGRA", SampleType::S32, false},
    {StreamKind::Video, "RGBx", SampleType::S32, false},
    {StreamKind::Video, "RGBA", SampleType::S32, false},
});

struct Precisions {
  bool narrow = true;
  bool wide = true;

  [[nodiscard]] bool allow(SampleType type) const {
    return type == SampleType::F64 ? wide : narrow;
  }
};

StreamKind kindOf(const GstStructure* structure) {
  const std::string_view name = gst_structure_get_name(structure);
  const auto* found = std::find(kMediaTypes.begin(), kMediaTypes.end(), name);
  if (found == kMediaTypes.end()) throw FormatError(name, " is not audio, IQ or a spectrum");
  return static_cast<StreamKind>(found - kMediaTypes.begin());
}

std::vector<const char*> formatNames(StreamKind kind, Precisions precisions) {
  std::vector<const char*> names;
  for (const FormatName& format : kFormats) {
    if (format.kind == kind && precisions.allow(format.type)) names.push_back(format.name);
  }
  return names;
}

const FormatName& readFormat(const CapsFields& fields, StreamKind kind) {
  const auto* first = std::ranges::find(kFormats, kind, &FormatName::kind);
  return first[fields.indexAmong("format", formatNames(kind, {}))];
}

bool stores(const FormatName& name, const StreamFormat& stream) {
  return name.kind == stream.kind && name.type == stream.type && name.complex == stream.isComplex();
}

const char* formatNameOf(const StoredFormat& format) {
  const StreamFormat& stream = format.stream;
  if (stream.kind == StreamKind::Video) {
    return formatNames(stream.kind, {}).at(static_cast<std::size_t>(stream.video.pixelFormat));
  }
  for (const FormatName& name : kFormats) {
    if (stores(name, stream) && name.packing == format.packing) return name.name;
  }
  throw FormatError(nameIn(kMediaTypes, stream.kind), " has no format for such samples");
}

VideoFormat readVideoFields(const GstStructure* structure) {
  const CapsFields fields(structure);
  VideoFormat video{.width = fields.integer("width"), .height = fields.integer("height")};
  gst_structure_get_fraction(structure, "framerate", &video.framesPerSecondNumerator,
                             &video.framesPerSecondDenominator);
  gst_structure_get_fraction(structure, "pixel-aspect-ratio", &video.pixelAspectNumerator,
                             &video.pixelAspectDenominator);
  video.pixelFormat =
      fields.choice("format", formatNames(StreamKind::Video, {}), PixelFormat::Bgrx);
  return video;
}

void writeVideoFields(GstStructure* structure, const VideoFormat& video) {
  gst_structure_set(structure, "width", G_TYPE_INT, video.width, "height", G_TYPE_INT, video.height,
                    "framerate", GST_TYPE_FRACTION, video.framesPerSecondNumerator,
                    video.framesPerSecondDenominator, "pixel-aspect-ratio", GST_TYPE_FRACTION,
                    video.pixelAspectNumerator, video.pixelAspectDenominator, nullptr);
}

void writeSignalFields(GstStructure* structure, const StreamFormat& stream) {
  if (stream.rate == std::floor(stream.rate) && stream.rate <= INT_MAX) {
    gst_structure_set(structure, "rate", G_TYPE_INT, static_cast<int>(stream.rate), nullptr);
  } else {
    gst_structure_set(structure, "rate", G_TYPE_DOUBLE, stream.rate, nullptr);
  }
  gst_structure_set(structure, "channels", G_TYPE_INT, stream.channels, nullptr);
  const bool audio = stream.kind == StreamKind::Audio;
  if (stream.centerFrequency && !audio) {
    gst_structure_set(structure, "center-frequency", G_TYPE_DOUBLE, *stream.centerFrequency,
                      nullptr);
    if (stream.channelSpacing != 0) {
      gst_structure_set(structure, "channel-spacing", G_TYPE_DOUBLE, stream.channelSpacing,
                        nullptr);
    }
  }
  if (!audio && std::ssize(stream.channelFrequencies) == stream.channels) {
    setNumbers(structure, "channel-frequencies", stream.channelFrequencies);
  }
  if (stream.channelMask || (audio && stream.channels > 2)) {
    gst_structure_set(structure, "channel-mask", GST_TYPE_BITMASK, stream.channelMask.value_or(0),
                      nullptr);
  }
}

// IQ and spectra state only their format: a capsfilter behind a file can then leave out the
// optional fields, and give numbers as ints or doubles.
Owned<GstStructure> anyOf(StreamKind kind, Precisions precisions) {
  std::string text = concat(nameIn(kMediaTypes, kind), ",format={");
  for (const char* name : formatNames(kind, precisions)) text += concat(name, ",");
  text.back() = '}';
  if (kind == StreamKind::Audio) {
    text += concat(",rate=[1,max],channels=[1,", kChannelRange.highest,
                   "],layout={interleaved,non-interleaved}");
  } else if (kind == StreamKind::Video) {
    text += ",width=[1,max],height=[1,max],framerate=[0/1,2147483647/1]";
  }
  return Owned<GstStructure>(gst_structure_from_string(text.c_str(), nullptr));
}

Precisions precisionsTakenBy(const GstStructure* wanted) {
  const StreamKind kind = kindOf(wanted);
  if (kind == StreamKind::Video) return {};
  Precisions taken{false, false};
  for (const FormatName& format : kFormats) {
    if (format.kind != kind) continue;
    const Owned<GstStructure> one(gst_structure_new(nameIn(kMediaTypes, kind), "format",
                                                    G_TYPE_STRING, format.name, nullptr));
    if (gst_structure_can_intersect(wanted, one.get()) == FALSE) continue;
    // Integers are made from either.
    taken.narrow |= format.type != SampleType::F64;
    taken.wide |= format.type != SampleType::F32;
  }
  return taken.narrow || taken.wide ? taken : Precisions{};
}

Owned<GstStructure> inputFor(const GstStructure* wanted, StreamKind kind,
                             std::span<const char* const> keptFields) {
  const bool keepsPrecision = std::find(keptFields.begin(), keptFields.end(),
                                        std::string_view("format")) != keptFields.end();
  auto input = anyOf(kind, keepsPrecision ? precisionsTakenBy(wanted) : Precisions{});
  for (const char* field : keptFields) {
    const GValue* value = gst_structure_get_value(wanted, field);
    if (value != nullptr && std::string_view(field) != "format") {
      gst_structure_set_value(input.get(), field, value);
    }
  }
  return input;
}

}  // namespace

StoredFormat parseCaps(const GstCaps* caps) {
  const GstStructure* structure = gst_caps_get_structure(caps, 0);
  const CapsFields fields(structure);
  StoredFormat format;
  StreamFormat& stream = format.stream;
  stream.kind = kindOf(structure);
  const FormatName& name = readFormat(fields, stream.kind);
  stream.type = name.type;
  format.packing = name.packing;
  if (stream.kind == StreamKind::Video) {
    stream.video = readVideoFields(structure);
  } else {
    stream.rate = fields.number("rate");
    stream.channels = fields.integer("channels", 1);
    stream.channelMask = fields.bitmask("channel-mask");
    if (fields.has("center-frequency")) stream.centerFrequency = fields.number("center-frequency");
    stream.channelSpacing = fields.number("channel-spacing", 0);
    stream.channelFrequencies = fields.numbers("channel-frequencies");
    if (fields.has("channel-frequencies") &&
        (std::ssize(stream.channelFrequencies) != stream.channels ||
         !std::ranges::all_of(stream.channelFrequencies,
                              [](double hertz) { return std::isfinite(hertz); }))) {
      throw fields.error("channel-frequencies", concat("must be ", stream.channels,
                                                       " finite numbers, one for each channel"));
    }
  }
  if (stream.kind == StreamKind::Audio)
    format.planar = fields.choice("layout", kLayoutNames, false);
  if (stream.kind == StreamKind::Spectrum)
    stream.spectrum = readSpectrumFields(fields, name.complex);
  stream.validate();
  return format;
}

Owned<GstCaps> makeCaps(const StoredFormat& format) {
  const StreamFormat& stream = format.stream;
  Owned<GstCaps> caps(gst_caps_new_simple(nameIn(kMediaTypes, stream.kind), "format", G_TYPE_STRING,
                                          formatNameOf(format), nullptr));
  GstStructure* structure = gst_caps_get_structure(caps.get(), 0);
  if (stream.kind == StreamKind::Video) {
    writeVideoFields(structure, stream.video);
    return caps;
  }
  writeSignalFields(structure, stream);
  if (stream.kind == StreamKind::Audio) {
    gst_structure_set(structure, "layout", G_TYPE_STRING, nameIn(kLayoutNames, format.planar),
                      nullptr);
  }
  if (stream.kind == StreamKind::Spectrum) writeSpectrumFields(structure, stream.spectrum);
  return caps;
}

std::vector<StoredFormat> waysToStore(const StreamFormat& stream) {
  if (stream.kind == StreamKind::Video) return {{stream}};
  std::vector<StoredFormat> ways;
  for (const FormatName& name : kFormats) {
    if (stores(name, stream)) ways.push_back({.stream = stream, .packing = name.packing});
  }
  return ways;
}

Owned<GstCaps> templateCaps(std::span<const StreamKind> kinds) {
  Owned<GstCaps> caps(gst_caps_new_empty());
  for (const StreamKind kind : kinds) {
    gst_caps_append_structure(caps.get(), anyOf(kind, {}).release());
  }
  return caps;
}

Owned<GstCaps> inputCapsFor(const GstCaps* downstream, std::span<const StreamKind> inputs,
                            std::span<const char* const> keptFields) {
  Owned<GstCaps> caps(gst_caps_new_empty());
  const auto add = [&](Owned<GstStructure> structure) {
    caps.reset(gst_caps_merge_structure(caps.release(), structure.release()));
  };
  for (guint index = 0; index < gst_caps_get_size(downstream); ++index) {
    for (const StreamKind kind : inputs) {
      add(inputFor(gst_caps_get_structure(downstream, index), kind, keptFields));
    }
  }
  // For IQ and spectra those are only wishes, since 48000 and 48000.0 do not match as caps.
  for (const StreamKind kind : inputs) {
    if (kind != StreamKind::Audio && gst_caps_get_size(downstream) > 0) add(anyOf(kind, {}));
  }
  const Owned<GstCaps> possible = templateCaps(inputs);
  return Owned<GstCaps>(
      gst_caps_intersect_full(caps.get(), possible.get(), GST_CAPS_INTERSECT_FIRST));
}

}  // namespace cudadsp::gst
