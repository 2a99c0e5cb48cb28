#include "plugins/base/negotiation.h"

#include <algorithm>
#include <climits>
#include <string>
#include <string_view>
#include <vector>

namespace cudadsp::gst {
namespace {

// Best first. 24 bits hold what a float does, and more encoders take them than take 32.
std::vector<SampleType> typesFor(const StreamFormat& made, const StreamFormat& input) {
  using enum SampleType;
  if (!made.isSignal() || !isFloat(made.type)) return {made.type};
  std::vector types{made.type, F32, F64, S24, S32, S16, S8, U8, RtlU8};
  if (input.type == S16 || input.type == S32) types.insert(types.begin() + 3, input.type);
  return types;
}

std::vector<StoredFormat> candidatesFor(StreamFormat made, const std::vector<SampleType>& types,
                                        const StoredFormat& input) {
  std::vector<StoredFormat> candidates;
  for (const SampleType type : types) {
    made.type = type;
    for (StoredFormat format : waysToStore(made)) {
      for (const bool planar : {input.planar, !input.planar}) {
        format.planar = planar && made.kind == StreamKind::Audio;
        candidates.push_back(format);
      }
    }
  }
  return candidates;
}

std::vector<const char*> fieldsThatClash(const GstStructure* ours, const GstStructure* theirs) {
  std::vector<const char*> fields;
  for (gint index = 0; index < gst_structure_n_fields(ours); ++index) {
    const char* field = gst_structure_nth_field_name(ours, index);
    const GValue* taken = gst_structure_get_value(theirs, field);
    if (taken != nullptr &&
        !gst_value_intersect(nullptr, gst_structure_get_value(ours, field), taken)) {
      fields.push_back(field);
    }
  }
  return fields;
}

std::string describe(const GstStructure* structure, const char* field) {
  const Owned<gchar> value(gst_value_serialize(gst_structure_get_value(structure, field)));
  return concat(field, "=", value ? value.get() : "?");
}

const char* remedyFor(std::string_view field, const StreamFormat& made) {
  if (field == "format" && made.isSignal()) return "; output-format=auto follows the next element";
  if (field == "rate" && made.isSignal()) return "; cudaresample between them converts that";
  return made.kind == StreamKind::Audio ? "; audioconvert between them converts that" : "";
}

// From the pair that is nearest to agreeing.
FormatError explainRefusal(const std::vector<StoredFormat>& candidates, const GstCaps* downstream) {
  const StreamFormat& made = candidates.front().stream;
  std::string text = concat("the output is ", toString(makeCaps(candidates.front()).get()),
                            ", but the next element takes only ", toString(downstream));
  std::size_t fewest = SIZE_MAX;
  for (const StoredFormat& candidate : candidates) {
    const Owned<GstCaps> caps = makeCaps(candidate);
    const GstStructure* ours = gst_caps_get_structure(caps.get(), 0);
    for (guint index = 0; index < gst_caps_get_size(downstream); ++index) {
      const GstStructure* theirs = gst_caps_get_structure(downstream, index);
      if (!gst_structure_has_name(theirs, gst_structure_get_name(ours))) continue;
      const std::vector<const char*> fields = fieldsThatClash(ours, theirs);
      if (fields.empty() || fields.size() >= fewest) continue;
      fewest = fields.size();
      text =
          concat("the output has ", describe(ours, fields[0]), ", but the next element takes only ",
                 describe(theirs, fields[0]), remedyFor(fields[0], made));
    }
  }
  return FormatError(text);
}

}  // namespace

Owned<GstCaps> peerCaps(GstPad* srcPad) {
  const Owned<GstCaps> possible(gst_pad_get_pad_template_caps(srcPad));
  return Owned<GstCaps>(gst_pad_peer_query_caps(srcPad, possible.get()));
}

Owned<GstCaps> downstreamCaps(GstPad* srcPad) {
  Owned<GstCaps> caps = peerCaps(srcPad);
  if (gst_caps_is_empty(caps.get()) != FALSE) {
    const Owned<GstCaps> possible(gst_pad_get_pad_template_caps(srcPad));
    throw FormatError("the next element takes none of ", toString(possible.get()));
  }
  return caps;
}

StoredFormat agreeOnOutput(const StreamFormat& made, std::optional<SampleType> type,
                           const StoredFormat& input, const GstCaps* downstream) {
  const std::vector<StoredFormat> candidates =
      candidatesFor(made, type ? std::vector{*type} : typesFor(made, input.stream), input);
  for (StoredFormat format : candidates) {
    const Owned<GstCaps> both(gst_caps_intersect_full(
        const_cast<GstCaps*>(downstream), makeCaps(format).get(), GST_CAPS_INTERSECT_FIRST));
    if (gst_caps_is_empty(both.get()) != FALSE) continue;
    // Mono and stereo need no mask, but some encoders insist on theirs.
    guint64 mask = 0;
    if (made.kind == StreamKind::Audio && !made.channelMask &&
        gst_structure_get(gst_caps_get_structure(both.get(), 0), "channel-mask", GST_TYPE_BITMASK,
                          &mask, nullptr) != FALSE) {
      format.stream.channelMask = mask;
    }
    return format;
  }
  throw explainRefusal(candidates, downstream);
}

Owned<GstCaps> standInCaps(const StreamFormat& input, const GstCaps* downstream) {
  Owned<GstCaps> caps(gst_caps_copy_nth(downstream, 0));
  GstStructure* structure = gst_caps_get_structure(caps.get(), 0);
  const int rate = static_cast<int>(std::clamp<double>(input.rate, 1, INT_MAX));
  for (const auto& [field, value] : {std::pair{"rate", rate}, {"channels", input.channels}}) {
    if (gst_structure_has_field(structure, field) != FALSE) {
      gst_structure_fixate_field_nearest_int(structure, field, value);
    }
  }
  return Owned<GstCaps>(gst_caps_fixate(caps.release()));
}

}  // namespace cudadsp::gst
