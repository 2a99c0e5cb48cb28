#include "kernels/samples/vectors_cpu.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/samples/vectors_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cudadsp::kernels::samples::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// The compiler makes vectors of a loop whose length it knows.
template <class Stored>
void toFloats(const Stored* HWY_RESTRICT source, float* HWY_RESTRICT target, std::int64_t count) {
  constexpr int kBlock = 64;
  std::int64_t done = 0;
  for (; done + kBlock <= count; done += kBlock) {
    for (int i = 0; i < kBlock; ++i) target[done + i] = toReal<float>(source[done + i]);
  }
  for (; done < count; ++done) target[done] = toReal<float>(source[done]);
}

std::uint64_t toS16(const float* source, std::int16_t* target, std::int64_t count) {
  const hn::ScalableTag<float> tag;
  const hn::Rebind<std::int32_t, decltype(tag)> whole;
  const hn::Rebind<std::int16_t, decltype(tag)> narrow;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(tag));
  Tally counts;
  std::int64_t done = 0;
  for (; done + lanes <= count; done += lanes) {
    const auto scaled = hn::Mul(hn::LoadU(tag, source + done), hn::Set(tag, -INT16_MIN));
    const auto level = hn::Round(hn::IfThenZeroElse(hn::IsNaN(scaled), scaled));
    const auto held = hn::Min(hn::Max(level, hn::Set(tag, INT16_MIN)), hn::Set(tag, INT16_MAX));
    counts.clipped += hn::CountTrue(tag, hn::Ne(level, held));
    hn::StoreU(hn::DemoteTo(narrow, hn::ConvertTo(whole, held)), narrow, target + done);
  }
  for (; done < count; ++done) Convert<float, std::int16_t>{source, target}(done, counts);
  return counts.clipped;
}

std::uint64_t convert(const Conversion& conversion, std::int64_t first, std::int64_t end) {
  if (conversion.targetType == SampleType::S16) {
    return toS16(static_cast<const float*>(conversion.source) + first,
                 static_cast<std::int16_t*>(conversion.target) + first, end - first);
  }
  visitStored(conversion.sourceType, [&]<class Stored>(Stored) {
    toFloats(static_cast<const Stored*>(conversion.source) + first,
             static_cast<float*>(conversion.target) + first, end - first);
  });
  return 0;
}

// Only from the first vector that holds such a number on is each sample looked at.
template <class Real>
std::uint64_t countAs(const SampleRange& range, std::int64_t first, std::int64_t end) {
  const hn::ScalableTag<Real> tag;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(tag));
  const int width = range.complex ? 2 : 1;
  const auto* numbers = static_cast<const Real*>(range.data);
  std::int64_t number = first * width;
  while (number + lanes <= end * width &&
         hn::AllTrue(tag, hn::IsFinite(hn::LoadU(tag, numbers + number)))) {
    number += lanes;
  }
  std::uint64_t count = 0;
  for (std::int64_t sample = number / width; sample < end; ++sample) {
    count += isNonFinite<Real>(range, sample) ? 1 : 0;
  }
  return count;
}

std::uint64_t count(const SampleRange& range, std::int64_t first, std::int64_t end) {
  return (range.type == SampleType::F32 ? countAs<float> : countAs<double>)(range, first, end);
}

}  // namespace
}  // namespace cudadsp::kernels::samples::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cudadsp::kernels::samples {

HWY_EXPORT(convert);
HWY_EXPORT(count);

std::uint64_t convertInVectors(const Conversion& conversion, std::int64_t first, std::int64_t end) {
  return HWY_DYNAMIC_DISPATCH(convert)(conversion, first, end);
}

std::uint64_t countNonFiniteInVectors(const SampleRange& range, std::int64_t first,
                                      std::int64_t end) {
  return HWY_DYNAMIC_DISPATCH(count)(range, first, end);
}

}  // namespace cudadsp::kernels::samples
#endif
