#include <dlpack/dlpack.h>
#include <gmock/gmock.h>
#include <gst/audio/audio.h>
#include <gst/cudadsp.h>

#include "gpucore/runtime/device_memory.h"
#include "gpucore/runtime/interop.h"
#include "plugins/common/memory.h"
#include "tests/support/backends.h"
#include "tests/support/harness.h"

namespace cudadsp::test::api_test {
namespace {

using testing::HasSubstr;

constexpr std::int64_t kSmall = 256;  // numbers; few enough to be placed in pinned memory
constexpr std::int64_t kLarge = 32768;
constexpr const char* kTransform = "cudafft size=64";

using Tensor = std::unique_ptr<DLManagedTensor, void (*)(DLManagedTensor*)>;

class CApi : public BackendTest {
 protected:
  [[nodiscard]] void* stream() const { return streamHandle(queue()); }
  [[nodiscard]] int card() const { return cardIndex(queue().device()); }

  static Owned<GstBuffer> transform(Harness& harness, const Signal& signal) {
    EXPECT_EQ(harness.push(signal), GST_FLOW_OK);
    return std::move(harness.pullBuffers().at(0));
  }

  static Bytes transformedOnHost(const Signal& signal) {
    Harness harness(kTransform, backend(), iqCaps(1000));
    return bytesOf(transform(harness, signal).get());
  }

  // Queues a copy on the caller's stream, and ends the reading while that copy is pending.
  DeviceMemory copyOnOwnStream(Owned<GstBuffer> buffer) const {
    const std::size_t size = gst_buffer_get_size(buffer.get());
    DeviceMemory copy(queue(), size);
    GstCudaDspReading* reading = gst_cuda_dsp_reading_new(buffer.get(), stream(), nullptr);
    buffer.reset();
    const void* data = gst_cuda_dsp_reading_get_data(reading);
    if (onCuda()) requireOnCard(queue().device(), data, size);
    queue().copy(copy.data(), data, size);
    gst_cuda_dsp_reading_unref(reading);
    return copy;
  }

  Bytes fetch(const void* data, std::size_t size) const {
    Bytes bytes(size);
    queue().download(bytes.data(), data, size);
    return bytes;
  }

  Owned<GstBuffer> wrap(const void* data, std::size_t size, std::function<void()>& release) const {
    const auto call = [](gpointer function) { (*static_cast<std::function<void()>*>(function))(); };
    return Owned<GstBuffer>(
        gst_cuda_dsp_buffer_new_wrapped(card(), data, size, stream(), call, &release, nullptr));
  }

  Tensor exported(GstBuffer* buffer, const std::string& caps, GError** error = nullptr) const {
    const Owned<GstCaps> parsed(gst_caps_from_string(caps.c_str()));
    GstSample* sample = gst_sample_new(buffer, parsed.get(), nullptr, nullptr);
    void* tensor = gst_cuda_dsp_sample_export_dlpack(sample, stream(), error);
    gst_sample_unref(sample);
    return {static_cast<DLManagedTensor*>(tensor), [](auto* self) { self->deleter(self); }};
  }

  static std::string describe(const Tensor& tensor) {
    const DLTensor& array = tensor->dl_tensor;
    std::string text = concat(int{array.dtype.code}, ":", int{array.dtype.bits});
    for (int axis = 0; axis < array.ndim; ++axis) {
      text += concat(" ", array.shape[axis], "/", array.strides[axis]);
    }
    return text;
  }
};

TEST_P(CApi, AReadingOutlastsItsBufferAndDownloadsNothing) {
  for (const std::int64_t numbers : {kSmall, kLarge}) {
    Harness harness(kTransform, backend(), iqCaps(1000));
    Owned<GstBuffer> buffer = transform(harness, noise(numbers));
    EXPECT_EQ(gst_cuda_dsp_buffer_get_device(buffer.get()), card());
    const DeviceMemory copy = copyOnOwnStream(std::move(buffer));
    for (unsigned seed = 2; seed < 20; ++seed) transform(harness, noise(numbers, seed));
    EXPECT_EQ(harness.stat("cudafft", "bytes-downloaded"), 0);
    EXPECT_EQ(fetch(copy.data(), numbers * sizeof(float)), transformedOnHost(noise(numbers)));
  }
}

TEST_P(CApi, AResultPlacedForTheHostCanStillBeReadOnTheDevice) {
  Harness harness(kTransform, backend(), iqCaps(1000));
  bytesOf(transform(harness, noise(kSmall, 2)).get());
  const DeviceMemory copy = copyOnOwnStream(transform(harness, noise(kSmall)));
  EXPECT_EQ(fetch(copy.data(), kSmall * sizeof(float)), transformedOnHost(noise(kSmall)));
}

TEST_P(CApi, APartOfABufferIsReadFromItsOwnStartAfterThePipelineIsGone) {
  Owned<GstBuffer> part;
  {
    Harness harness(kTransform, backend(), iqCaps(1000));
    const Owned<GstBuffer> whole = transform(harness, noise(kLarge));
    part.reset(gst_buffer_copy_region(whole.get(), GST_BUFFER_COPY_MEMORY, 512, 100));
  }
  const Bytes all = transformedOnHost(noise(kLarge));
  EXPECT_EQ(fetch(copyOnOwnStream(std::move(part)).data(), 100), Bytes(&all[512], &all[612]));
}

TEST_P(CApi, WrappedMemoryIsReadAfterItsWriterAndReleasedAfterItsReaders) {
  for (const std::int64_t numbers : {kSmall, kLarge}) {
    Harness harness(kTransform, backend(), iqCaps(1000));
    const Bytes input = encode(noise(numbers), SampleType::F32);
    const DeviceMemory memory(queue(), input);
    int releases = 0;
    std::function<void()> spoil = [&] {
      ++releases;
      queue().clear(memory.data(), input.size());
      queue().finish();
    };
    EXPECT_EQ(harness.push(wrap(memory.data(), input.size(), spoil)), GST_FLOW_OK);
    EXPECT_EQ(releases, 1);
    EXPECT_EQ(bytesOf(harness.pullBuffers().at(0).get()), transformedOnHost(noise(numbers)));
    EXPECT_EQ(harness.stat("cudafft", "bytes-uploaded"), 0);
  }
}

TEST_P(CApi, WrappedMemoryMayBeMisaligned) {
  Harness harness(kTransform, backend(), iqCaps(1000));
  const Bytes input = encode(noise(kSmall), SampleType::F32);
  const DeviceMemory memory(queue(), input.size() + 1);
  queue().upload(memory.data() + 1, input.data(), input.size());
  std::function<void()> nothing = [] {};
  EXPECT_EQ(harness.push(wrap(memory.data() + 1, input.size(), nothing)), GST_FLOW_OK);
  EXPECT_EQ(bytesOf(harness.pullBuffers().at(0).get()), transformedOnHost(noise(kSmall)));
}

TEST_P(CApi, AStockElementThatWritesInPlaceLeavesWrappedMemoryAlone) {
  Harness harness("volume volume=0.5", backend(), audioCaps(1000));
  const std::vector<float> input(100, 1);
  const DeviceMemory memory(queue(), input);
  int releases = 0;
  std::function<void()> count = [&] { ++releases; };
  EXPECT_EQ(harness.push(wrap(memory.data(), 400, count)), GST_FLOW_OK);
  EXPECT_EQ(harness.pull(), Signal(100, 0.5));
  EXPECT_EQ(decode(fetch(memory.data(), 400), SampleType::F32), Signal(100, 1));
  EXPECT_EQ(releases, 1);
}

TEST_P(CApi, WrappingWhatIsNotOnTheCardFailsAndReleases) {
  const std::vector<float> onHost(100);
  int releases = 0;
  const auto failure = [&](int device, const void* data) {
    GError* error = nullptr;
    const auto count = [](gpointer total) { ++*static_cast<int*>(total); };
    EXPECT_EQ(gst_cuda_dsp_buffer_new_wrapped(device, data, 400, nullptr, count, &releases, &error),
              nullptr);
    return std::string(Owned<GError>(error)->message);
  };
  EXPECT_THAT(failure(card(), nullptr), HasSubstr("null pointer"));
  if (onCuda()) {
    EXPECT_THAT(failure(card(), onHost.data()), HasSubstr("not in the memory of CUDA device 0"));
    EXPECT_THAT(failure(999, onHost.data()), HasSubstr("the number of CUDA devices"));
  }
  EXPECT_EQ(releases, onCuda() ? 3 : 1);
}

TEST_P(CApi, ATensorLiesOnTheDeviceWithTheShapeOfTheCaps) {
  Harness harness(kTransform, backend(), audioCaps(1000, 3));
  Owned<GstBuffer> buffer = transform(harness, noise(3 * 128));
  const Tensor tensor =
      exported(buffer.get(), gst::toString(gst::makeCaps(harness.outputFormat()).get()));
  EXPECT_EQ(describe(tensor), "5:64 2/99 3/33 33/1");
  EXPECT_EQ(tensor->dl_tensor.device.device_type, onCuda() ? kDLCUDA : kDLCPU);
  const Bytes seen = fetch(tensor->dl_tensor.data, gst_buffer_get_size(buffer.get()));
  EXPECT_EQ(seen, bytesOf(buffer.get()));
}

TEST_P(CApi, EveryKindOfStreamHasItsTensorLayout) {
  const Owned<GstBuffer> buffer = makeBuffer(Bytes(96));
  const auto layout = [&](const std::string& caps) {
    return describe(exported(buffer.get(), caps));
  };
  EXPECT_EQ(layout(audioCaps(8000, 2, "F64LE")), "2:64 6/2 2/1");
  EXPECT_EQ(layout(audioCaps(8000, 3, "S16LE")), "0:16 16/3 3/1");
  EXPECT_EQ(layout(iqCaps(8000, 2, "CF64LE")), "5:128 3/2 2/1");
  EXPECT_EQ(layout(iqCaps(8000, 4, "CU8")), "1:8 12/8 4/2 2/1");
  EXPECT_EQ(layout("video/x-raw,format=RGBA,width=6,height=4"), "1:8 1/96 4/24 6/4 4/1");

  const char* planar = "audio/x-raw,format=F32LE,rate=8000,channels=2,layout=non-interleaved";
  EXPECT_EQ(layout(planar), "2:32 12/1 2/12");
  GstAudioInfo info;
  gst_audio_info_from_caps(&info, Owned<GstCaps>(gst_caps_from_string(planar)).get());
  std::array<gsize, 2> offsets{8, 56};
  gst_buffer_add_audio_meta(buffer.get(), &info, 10, offsets.data());
  EXPECT_EQ(layout(planar), "2:32 10/1 2/12");
  EXPECT_EQ(exported(buffer.get(), planar)->dl_tensor.data,
            gst::ReadMapping(buffer.get()).bytes().data() + 8);
}

TEST_P(CApi, ASampleWithoutAShapeIsRefusedWithTheCause) {
  const auto failure = [&](const std::string& caps) {
    GError* error = nullptr;
    EXPECT_EQ(exported(makeBuffer(Bytes(96)).get(), caps, &error), nullptr);
    return std::string(Owned<GError>(error)->message);
  };
  EXPECT_THAT(failure(audioCaps(8000, 5)), HasSubstr("whole frames of 20"));
  EXPECT_THAT(failure(audioCaps(8000, 1, "S24LE")), HasSubstr("no type for S24LE"));
  EXPECT_THAT(failure("text/plain"), HasSubstr("not audio, IQ or a spectrum"));
  EXPECT_THAT(failure("ANY"), HasSubstr("fixed caps"));
}

CUDADSP_TEST_ON(CApi, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::api_test
