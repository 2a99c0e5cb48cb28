// The framing and window properties that cudastft and cudamelspectrogram share.
#pragma once

#include <vector>

#include "gpucore/files/numbers.h"
#include "gpucore/operators/stft/settings.h"
#include "plugins/base/idle_settings.h"
#include "plugins/base/property.h"
#include "plugins/base/settings.h"

namespace cudadsp::gst::stft {

inline constexpr IntProperty kFftSize{.name = "fft-size",
                                      .blurb = "The length of each transform",
                                      .unit = "samples",
                                      .range = kStftSizeRange,
                                      .initial = 1024};

inline constexpr IntProperty kHop{
    .name = "hop",
    .blurb = "The step from one frame to the next; 0 is a quarter of fft-size",
    .unit = "samples",
    .range = kHopRange,
    .initial = 0};

inline constexpr ChoiceProperty<WindowKind> kWindow{.name = "window",
                                                    .blurb = "The shape of the window",
                                                    .typeName = "Window",
                                                    .names = kWindowNames,
                                                    .initial = WindowKind::Hann};

inline constexpr FlagProperty kWindowSymmetric{
    .name = "window-symmetric",
    .blurb = "Take the window in its symmetric form, not its periodic one",
    .initial = false};

inline constexpr RealProperty kKaiserBeta{
    .name = "kaiser-beta",
    .blurb = "The shape of the Kaiser window; more gives lower sidelobes and a wider peak",
    .unit = "ratio",
    .range = kKaiserBetaRange,
    .initial = 12};

inline constexpr IntProperty kWindowLength{
    .name = "window-length",
    .blurb = "0 is fft-size; a shorter window is centred in zeros",
    .unit = "samples",
    .range = {0, kStftSizeRange.highest},
    .initial = 0};

inline constexpr TextProperty kWindowLocation{
    .name = "window-location", .blurb = "A file of window values, to use in place of window"};

inline constexpr FlagProperty kCenter{
    .name = "center",
    .blurb = "Centre frame k on sample k x hop, and pad both ends of the stream to allow that",
    .initial = true};

inline constexpr ChoiceProperty<PadMode> kPadMode{
    .name = "pad-mode",
    .blurb = "What center pads the stream with; auto is reflect for audio and zeros for IQ",
    .typeName = "PadMode",
    .names = kPadModeNames,
    .initial = PadMode::Auto};

inline constexpr ChoiceProperty<Detrend> kDetrend{
    .name = "detrend",
    .blurb = "constant takes from each frame its mean, before the window",
    .typeName = "Detrend",
    .names = kDetrendNames,
    .initial = Detrend::None};

inline std::vector<Property> withFramingProperties(std::vector<Property> own) {
  own.insert(own.begin(), {kFftSize, kHop, kWindow, kWindowSymmetric, kKaiserBeta, kWindowLength,
                           kWindowLocation, kCenter, kPadMode, kDetrend});
  return own;
}

inline IdleRules withFramingRules(const Settings& settings, IdleRules own) {
  own.insert(own.end(),
             {{{kWindow, kWindowSymmetric, kKaiserBeta},
               !settings[kWindowLocation].empty(),
               "with window-location"},
              {{kKaiserBeta}, settings[kWindow] != WindowKind::Kaiser, "without window=kaiser"},
              {{kWindowSymmetric},
               settings[kWindow] == WindowKind::Rectangular,
               "with window=rectangular"}});
  return own;
}

// Calls tie(property, field) for each property above that is a field of `stft`.
template <class Tie>
void tieFramingProperties(StftSettings& stft, Tie tie) {
  tie(kFftSize, stft.fftSize);
  tie(kHop, stft.hop);
  tie(kWindow, stft.window.kind);
  tie(kWindowSymmetric, stft.window.symmetric);
  tie(kKaiserBeta, stft.window.kaiserBeta);
  tie(kWindowLength, stft.window.length);
  tie(kCenter, stft.center);
  tie(kPadMode, stft.padMode);
  tie(kDetrend, stft.detrend);
}

// Reads the window's file, if there is one.
inline StftSettings framingSettings(const Settings& settings) {
  StftSettings stft;
  tieFramingProperties(stft,
                       [&](const auto& property, auto& field) { field = settings[property]; });
  if (stft.window.kind == WindowKind::Rectangular) stft.window.symmetric = false;
  if (const std::string& path = settings[kWindowLocation]; !path.empty()) {
    stft.window.values = readNumberList(path);
  }
  return stft;
}

}  // namespace cudadsp::gst::stft
