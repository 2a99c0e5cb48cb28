#include "kernels/convolution/segments.cuh"

template cudaError_t cudadsp::kernels::convolution::launchSegments<float>(const Stream&,
                                                                          const Pass&);
template cudaError_t cudadsp::kernels::convolution::launchColumns<float>(const Stream&, const Pass&,
                                                                         Piece, bool);
