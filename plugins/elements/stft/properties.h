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
                                                    .blurb = "The window, in its periodic form",
                                                    .typeName = "Window",
                                                    .names = kWindowNames,
                                                    .initial = WindowKind::Hann};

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

inline std::vector<Property> withFramingProperties(std::vector<Property> own) {
  own.insert(own.begin(), {kFftSize, kHop, kWindow, kKaiserBeta, kWindowLength, kWindowLocation,
                           kCenter, kPadMode});
  return own;
}

inline IdleRules withFramingRules(const Settings& settings, IdleRules own) {
  own.insert(own.end(),
             {{{kWindow, kKaiserBeta}, !settings[kWindowLocation].empty(), "with window-location"},
              {{kKaiserBeta}, settings[kWindow] != WindowKind::Kaiser, "without window=kaiser"},
              {{kPadMode}, !settings[kCenter], "with center=false"}});
  return own;
}

// Reads the window's file, if there is one.
inline StftSettings framingSettings(const Settings& settings) {
  StftSettings stft{.fftSize = settings[kFftSize],
                    .hop = settings[kHop],
                    .window = {settings[kWindow], settings[kWindowLength], settings[kKaiserBeta]},
                    .center = settings[kCenter],
                    .padMode = settings[kPadMode]};
  if (const std::string& path = settings[kWindowLocation]; !path.empty()) {
    stft.window.values = readNumberList(path);
  }
  return stft;
}

}  // namespace cudadsp::gst::stft
