#include "gpucore/operators/fft/row_fft.h"

#include "gpucore/format/stream_format.h"
#include "gpucore/runtime/dispatch.h"

namespace cudadsp {

std::unique_ptr<RowFft> makeRowFft(Queue& queue, const RowFftSpec& spec) {
  kFftSizeRange.require("size", spec.size);
  if (!isFloat(spec.type)) throw FormatError("a transform takes 32-bit or 64-bit floats only");
  return CUDADSP_DISPATCH(makeRowFft, queue, spec);
}

}  // namespace cudadsp
