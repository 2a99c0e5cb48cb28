// The properties that only cudamelspectrogram has. A preset moves their defaults.
#pragma once

#include <array>
#include <limits>

#include "gpucore/operators/stft/presets.h"
#include "plugins/base/property.h"

namespace cudadsp::gst::mel {

enum class MelOutput : std::uint8_t { Power, Log10, Db, Ln };
inline constexpr std::array kOutputNames{"power", "log10", "db", "ln"};
inline constexpr std::array kOutputs{SpectrumOutput::Power, SpectrumOutput::Log10,
                                     SpectrumOutput::Db, SpectrumOutput::Ln};
inline constexpr Range<double> kAudioFrequencies{0, std::numeric_limits<int>::max()};

inline constexpr IntProperty kModelRate{.name = "model-rate",
                                        .blurb = "The only rate that is taken; 0 takes any",
                                        .unit = "Hz",
                                        .range = kModelRateRange,
                                        .initial = 0};

inline constexpr ChoiceProperty<WindowAlign> kWindowAlign{
    .name = "window-align",
    .blurb = "Where a short window lies; with start, a frame is only as long as the window",
    .typeName = "WindowAlign",
    .names = kWindowAlignNames,
    .initial = WindowAlign::Center};

inline constexpr FlagProperty kSnipEdges{
    .name = "snip-edges",
    .blurb = "If false, centre frame k on sample (k + 1/2) x hop as Kaldi does, whatever center is",
    .initial = true};

inline constexpr FlagProperty kExactPad{
    .name = "exact-pad",
    .blurb = "With center=false, pad both ends so that each whole hop gives a frame",
    .initial = false};

inline constexpr RealProperty kInputScale{.name = "input-scale",
                                          .blurb = "What a full-scale sample counts as",
                                          .unit = "ratio",
                                          .range = kInputScaleRange,
                                          .initial = 1};

inline constexpr RealProperty kPreemphasis{
    .name = "preemphasis",
    .blurb = "The share of the sample before that is taken from each sample",
    .unit = "ratio",
    .range = kPreemphasisRange,
    .initial = 0};

inline constexpr ChoiceProperty<PreemphasisScope> kPreemphasisScope{
    .name = "preemphasis-scope",
    .blurb = "Emphasise the signal before it is padded, or each frame after detrend",
    .typeName = "PreemphasisScope",
    .names = kPreemphasisScopeNames,
    .initial = PreemphasisScope::Signal};

inline constexpr IntProperty kBands{.name = "bands",
                                    .blurb = "How many mel bands there are",
                                    .unit = "bands",
                                    .range = kMelBandRange,
                                    .initial = 80};

inline constexpr RealProperty kMinFrequency{.name = "min-frequency",
                                            .blurb = "Where the lowest band begins",
                                            .unit = "Hz",
                                            .range = kAudioFrequencies,
                                            .initial = 0};

inline constexpr RealProperty kMaxFrequency{
    .name = "max-frequency",
    .blurb = "Where the highest band ends; 0 is half the rate",
    .unit = "Hz",
    .range = kAudioFrequencies,
    .initial = 0};

inline constexpr ChoiceProperty<MelScale> kMelScale{
    .name = "mel-scale",
    .blurb = "The formula from hertz to mels; slaney is librosa's and Whisper's",
    .typeName = "MelScale",
    .names = kMelScaleNames,
    .initial = MelScale::Slaney};

inline constexpr ChoiceProperty<MelNorm> kMelNorm{
    .name = "mel-norm",
    .blurb = "slaney gives all bands the same area, none the same height",
    .typeName = "MelNorm",
    .names = kMelNormNames,
    .initial = MelNorm::Slaney};

inline constexpr ChoiceProperty<MelInput> kMelInput{.name = "mel-input",
                                                    .blurb = "What a band sums of its bins",
                                                    .typeName = "MelInput",
                                                    .names = kMelInputNames,
                                                    .initial = MelInput::Power};

inline constexpr RealProperty kPowerOffset{
    .name = "power-offset",
    .blurb = "Added to a bin's power before the root of mel-input=magnitude",
    .unit = "linear",
    .range = kOffsetRange,
    .initial = 0};

inline constexpr ChoiceProperty<MelOutput> kOutput{.name = "output",
                                                   .blurb = "Each band's sum, or its logarithm",
                                                   .typeName = "MelOutput",
                                                   .names = kOutputNames,
                                                   .initial = MelOutput::Power};

inline constexpr RealProperty kLogFloor{.name = "log-floor",
                                        .blurb = "The least number of which a logarithm is taken",
                                        .unit = "linear",
                                        .range = kLogFloorRange,
                                        .initial = kLogPowerFloor};

inline constexpr RealProperty kLogOffset{.name = "log-offset",
                                         .blurb = "Added to a band before its logarithm",
                                         .unit = "linear",
                                         .range = kOffsetRange,
                                         .initial = 0};

inline constexpr IntProperty kMfcc{
    .name = "mfcc",
    .blurb = "How many cepstral coefficients take the place of the bands; 0 gives the bands",
    .unit = "coefficients",
    .range = kMfccRange,
    .initial = 0};

inline constexpr RealProperty kLifter{.name = "lifter",
                                      .blurb = "Kaldi's cepstral lifter; 0 is none",
                                      .unit = "coefficients",
                                      .range = kLifterRange,
                                      .initial = 0};

inline constexpr FlagProperty kUseEnergy{
    .name = "use-energy",
    .blurb = "The first cepstral coefficient is the logarithm of the frame's energy",
    .initial = false};

}  // namespace cudadsp::gst::mel
