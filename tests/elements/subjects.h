// Pipelines that together take each path through every element that has an input, for tests that
// all must pass.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "tests/support/harness.h"

namespace cudadsp::test {

struct Subject {
  enum class Feed : std::uint8_t { Audio, Iq, Spectrum };
  // A property of the first cuda* element.
  struct Setting {
    const char* name = nullptr;
    const char* value = nullptr;
  };

  std::string description;
  Feed feed;
  int channels;
  Setting restarting;  // a change that starts a new run
  Setting unchanged;   // a live property, with the value that it has

  [[nodiscard]] bool isParsed() const { return description.starts_with("rawiqparse"); }
  [[nodiscard]] bool makesPictures() const { return description.starts_with("cudawaterfall"); }
  [[nodiscard]] bool makesSignal() const;
  // Whether every element in it turns a signal into a signal.
  [[nodiscard]] bool isFilter() const;
  [[nodiscard]] SampleType inputType() const;
  [[nodiscard]] int numbersPerFrame() const;
  [[nodiscard]] int frameBytes() const { return numbersPerFrame() * sampleBytes(inputType()); }
  // For that many input frames a second.
  [[nodiscard]] std::string caps(int framesPerSecond) const;
  [[nodiscard]] Signal noise(std::int64_t frames, unsigned seed = 1) const;
  [[nodiscard]] std::string firstCudaFactory() const;
  // Samples, bins or the bytes of pixels.
  [[nodiscard]] Signal numbersIn(const Bytes& output) const;
};

inline const auto kSubjects = std::to_array<Subject>({
    {"cudasosfilter type=lowpass cutoff=900",
     Subject::Feed::Audio,
     3,
     {"start", "steady"},
     {"cutoff", "900"}},
    {"cudasosfilter type=highpass cutoff=900 order=2 zero-phase=true",
     Subject::Feed::Iq,
     1,
     {"padding", "settling"}},
    {"cudastft fft-size=256 hop=100", Subject::Feed::Audio, 2, {"hop", "64"}, {"interval", "9000"}},
    {"cudastft fft-size=30 hop=41 output=power average=3",
     Subject::Feed::Iq,
     1,
     {"output", "magnitude"}},
    {"cudamelspectrogram fft-size=64 bands=5", Subject::Feed::Audio, 1, {"bands", "4"}},
    {"cudastft fft-size=32 ! cudaspectrummask ! cudaistft",
     Subject::Feed::Audio,
     2,
     {"window", "hamming"}},
    {"cudafft size=50 ! cudafft inverse=true", Subject::Feed::Iq, 2, {"size", "21"}},
    {"cudafirfilter interpolation=3 decimation=2", Subject::Feed::Audio, 1, {"decimation", "4"}},
    {"cudafirfilter decimation=4 frequency-offset=700",
     Subject::Feed::Iq,
     1,
     {"decimation", "5"},
     {"frequency-offset", "700"}},
    {"cudachannelizer channels=8 ! cudademod mode=iq", Subject::Feed::Iq, 1, {"channels", "4"}},
    {"rawiqparse swap-iq=true ! cudademod mode=am", Subject::Feed::Audio, 4, {"mode", "iq"}},
    {"cudaspectrummask gains=1,2,3 ! cudaistft",
     Subject::Feed::Spectrum,
     2,
     {},
     {"gains", "1,2,3"}},
    // One row, since older ones would show earlier runs.
    {"cudawaterfall min-db=-60 max-db=0 colormap=gray ! capsfilter "
     "caps=video/x-raw,width=3,height=1,framerate=20/1",
     Subject::Feed::Spectrum,
     2,
     {"channel", "1"},
     {"max-db", "0"}},
    // Sizes that have a fused kernel on CUDA.
    {"cudastft fft-size=256 hop=80 ! cudaistft", Subject::Feed::Audio, 2, {"hop", "64"}},
    {"cudafft size=400 ! cudafft inverse=true", Subject::Feed::Audio, 1, {"size", "256"}},
    {"cudamelspectrogram fft-size=400 hop=160 bands=8", Subject::Feed::Audio, 2, {"bands", "12"}},
    {"cudamelspectrogram preset=kaldi model-rate=0 bands=8 mfcc=5 snip-edges=false",
     Subject::Feed::Audio,
     2,
     {"bands", "12"}},
    {"cudachannelizer channels=16", Subject::Feed::Iq, 1, {"channels", "32"}},
    // Enough taps for FFT convolution.
    {"cudafirfilter type=lowpass cutoff=1000 transition=50",
     Subject::Feed::Audio,
     2,
     {"decimation", "2"}},
    {"cudatuner frequencies=-900,1234 bandwidth=2000 rate=3000",
     Subject::Feed::Iq,
     1,
     {"rate", "2000"},
     {"frequencies", "-900,1234"}},
    // More sections than one launch takes.
    {"cudasosfilter type=bandpass cutoff=500 cutoff-high=2500 order=14",
     Subject::Feed::Audio,
     2,
     {"start", "steady"},
     {"order", "14"}},
    // It needs float64.
    {"cudasosfilter type=highpass cutoff=3", Subject::Feed::Audio, 1, {"start", "steady"}},
    {"cudafft shape=5x10 shift=true", Subject::Feed::Iq, 1, {"axes", "0"}},
    {"cudademod deviation=4000 deemphasis=750", Subject::Feed::Iq, 2, {"deemphasis", "0"}},
    {"cudademod mode=lsb squelch=-60 agc=true", Subject::Feed::Iq, 2, {"agc", "false"}},
    {"cudachannelmix select=2,0,1 ! cudareference", Subject::Feed::Audio, 3, {"select", "1,2"}},
    // Enough inputs for the tensor cores.
    {"cudachannelmix matrix=1,-1,0.5j,0,0,0.25",
     Subject::Feed::Iq,
     6,
     {},
     {"matrix", "1,-1,0.5j,0,0,0.25"}},
    {"cudachannelmix matrix=1,2j", Subject::Feed::Spectrum, 2, {}, {"matrix", "1,2j"}},
    // A sharp filter, and then the interpolator.
    {"cudaresample rate=12001 quality=medium bypass-channels=1",
     Subject::Feed::Audio,
     2,
     {"pad-mode", "edge"}},
});

}  // namespace cudadsp::test
