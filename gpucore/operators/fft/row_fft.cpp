#include "gpucore/operators/fft/row_fft.h"

#include "gpucore/format/stream_format.h"
#include "gpucore/runtime/dispatch.h"

namespace cudadsp {

std::unique_ptr<RowFft> makeRowFft(Queue& queue, const RowFftSpec& spec) {
  kFftSizeRange.require("size", spec.size);
  return CUDADSP_DISPATCH(makeRowFft, queue, spec);
}

}  // namespace cudadsp
