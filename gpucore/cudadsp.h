// The library's public headers. Whatever else they include is installed with them, but may change
// in any release.
#pragma once
// Some hold pragmas for nvcc, of which a program's own compiler would warn.
#pragma GCC system_header

#include "gpucore/design/iir_design.h"
#include "gpucore/design/sos_source.h"
#include "gpucore/error.h"
#include "gpucore/operators/channels/mixer.h"
#include "gpucore/operators/channels/referencer.h"
#include "gpucore/operators/demodulator.h"
#include "gpucore/operators/fft/array_fft.h"
#include "gpucore/operators/fft/plan_cache.h"
#include "gpucore/operators/fir/channelizer.h"
#include "gpucore/operators/fir/fir_filter.h"
#include "gpucore/operators/fir/resampler.h"
#include "gpucore/operators/istft.h"
#include "gpucore/operators/operator.h"
#include "gpucore/operators/sos_block_filter.h"
#include "gpucore/operators/sos_filter.h"
#include "gpucore/operators/stft/presets.h"
#include "gpucore/operators/stft/stft.h"
#include "gpucore/operators/tuner/tuner.h"
#include "gpucore/runtime/device_memory.h"
#include "gpucore/runtime/interop.h"
