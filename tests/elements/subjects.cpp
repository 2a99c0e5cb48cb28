#include "tests/elements/subjects.h"

namespace cudadsp::test {
namespace {

constexpr int kBins = 3;

}  // namespace

bool Subject::makesSignal() const {
  return isFilter() || description.ends_with("cudaistft") || description.ends_with("inverse=true");
}

bool Subject::isFilter() const {
  return feed != Feed::Spectrum && description.find("ft ") == std::string::npos &&
         !description.starts_with("cudamel");
}

SampleType Subject::inputType() const {
  return feed == Feed::Spectrum ? SampleType::F32 : SampleType::S16;
}

int Subject::numbersPerFrame() const {
  return channels * (feed == Feed::Audio ? 1 : 2) * (feed == Feed::Spectrum ? kBins : 1);
}

std::string Subject::caps(int framesPerSecond) const {
  if (feed == Feed::Audio) return audioCaps(framesPerSecond, channels, "S16LE");
  if (feed == Feed::Iq) return iqCaps(framesPerSecond, channels, "CS16LE");
  return concat("application/x-spectrum,format=CF32LE,fft-size=4,hop=1,bins=", kBins,
                ",rate=", framesPerSecond, ",channels=", channels);
}

Signal Subject::noise(std::int64_t frames, unsigned seed) const {
  return test::noise(frames * numbersPerFrame(), seed);
}

std::string Subject::firstCudaFactory() const {
  const std::size_t first = description.find("cuda");
  return description.substr(first, description.find(' ', first) - first);
}

Signal Subject::numbersIn(const Bytes& output) const {
  return decode(output, makesPictures() ? SampleType::U8 : SampleType::F32);
}

}  // namespace cudadsp::test
