#include "gpucore/format/output_format.h"

namespace cudadsp {

SampleType outputTypeFor(OutputFormat format, const StreamFormat& input) {
  using enum OutputFormat;
  const bool iq = input.kind == StreamKind::Iq;
  if (format == Auto) return floatTypeFor(input.type);
  if (format == S8 || (iq && format == Cs8)) return SampleType::S8;
  if (format == S16 || (iq && format == Cs16)) return SampleType::S16;
  if (iq && (format == U8 || format == Cu8)) return SampleType::RtlU8;
  if (!iq && format == U8) return SampleType::U8;
  if (!iq && format == S24) return SampleType::S24;
  if (!iq && format == S32) return SampleType::S32;
  throw SettingError("output-format=", kOutputFormatNames.at(static_cast<std::size_t>(format)),
                     iq ? ": IQ takes auto, cs8, cu8 or cs16le"
                        : ": audio takes auto, s8, u8, s16le, s24le or s32le");
}

}  // namespace cudadsp
