#include "gpucore/runtime/buffer.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <thread>

#include "gpucore/runtime/frame_fifo.h"
#include "gpucore/runtime/pending_work.h"
#include "tests/support/backends.h"
#include "tests/support/signals.h"

namespace cudadsp::test::buffer_test {
namespace {

constexpr std::size_t kSmall = 1000;
constexpr std::size_t kLarge = 5 * Buffer::kDirectBytes;

class Buffers : public BackendTest {
 protected:
  [[nodiscard]] std::shared_ptr<Link> makeLink() const {
    return std::make_shared<Link>(queue().device());
  }

  static Bytes pattern(std::size_t size, unsigned seed) {
    return encode(noise(static_cast<std::int64_t>(size), seed), SampleType::S8);
  }

  // What an element that copies its input would do.
  static BufferPtr passThrough(const std::shared_ptr<Link>& link, Buffer& input) {
    const std::byte* source = input.readOnDevice(*link);
    BufferPtr result = Buffer::forResult(link, input.size());
    link->work().copy(result->resultTarget(), source, input.size());
    const EventPtr done = link->work().record();
    input.addReader(done);
    result->completeResult(done);
    return result;
  }

  static BufferPtr resultOf(const std::shared_ptr<Link>& link, const Bytes& bytes) {
    return passThrough(link, *Buffer::upload(link, {}, bytes));
  }

  static Bytes contents(Buffer& buffer) {
    const std::byte* data = buffer.map(Buffer::Access::Read);
    return {data, data + buffer.size()};
  }
};

TEST_P(Buffers, DataCrossesOnceEachWayThroughAChain) {
  for (const std::size_t size : {kSmall, kLarge}) {
    const auto first = makeLink();
    const auto second = makeLink();
    for (unsigned seed = 0; seed < 10; ++seed) {
      const Bytes bytes = pattern(size, seed);
      EXPECT_EQ(contents(*passThrough(second, *resultOf(first, bytes))), bytes);
    }
    const std::size_t crossed = onCuda() ? 10 * size : 0;
    EXPECT_EQ(first->bytesUploaded(), crossed);
    EXPECT_EQ(first->bytesDownloaded() + second->bytesUploaded(), 0);
    EXPECT_EQ(second->bytesDownloaded(), crossed);
  }
}

TEST_P(Buffers, AWriterWaitsForReadersAndIsSeenByLaterOnes) {
  for (const std::size_t size : {kSmall, kLarge}) {
    const auto link = makeLink();
    const Bytes before = pattern(size, 1);
    const Bytes after = pattern(size, 2);
    for (const BufferPtr& shared : {Buffer::forHost(link, size), resultOf(link, after)}) {
      std::ranges::copy(before, shared->map(Buffer::Access::Write));
      const BufferPtr early = passThrough(makeLink(), *shared);
      std::ranges::copy(after, shared->map(Buffer::Access::Write));
      EXPECT_EQ(contents(*passThrough(makeLink(), *shared)), after);
      EXPECT_EQ(contents(*early), before);
    }
  }
}

TEST_P(Buffers, RecycledMemoryIsNotWrittenWhileItIsStillRead) {
  const auto producer = makeLink();
  const auto slowReader = makeLink();
  const Bytes wanted = pattern(kLarge, 1);
  const BufferPtr late = passThrough(slowReader, *resultOf(producer, wanted));
  for (unsigned seed = 2; seed < 12; ++seed) contents(*resultOf(producer, pattern(kLarge, seed)));
  EXPECT_EQ(contents(*late), wanted);
}

TEST_P(Buffers, OneOutlivesItsStreamAndIsReadOnAnotherThread) {
  const Bytes bytes = pattern(kLarge, 1);
  BufferPtr buffer = resultOf(makeLink(), bytes);
  std::thread([&] {
    EXPECT_EQ(contents(*buffer), bytes);
    buffer.reset();
  }).join();
}

TEST_P(Buffers, OneThatPassingQueuesReadDoesNotRememberThemAll) {
  PendingWork readers;
  std::vector<std::weak_ptr<const Event>> events;
  for (int i = 0; i < 100; ++i) {
    const auto passing = queue().device().makeQueue({});
    const EventPtr done = passing->record();
    readers.add(done);
    passing->finish();
    events.emplace_back(done);
  }
  EXPECT_GT(std::ranges::count_if(events, [](const auto& event) { return event.expired(); }), 90);
}

TEST_P(Buffers, ThePoolFreesEverythingWhenTheLastQueueCloses) {
  Device& device = queue().device();
  contents(*resultOf(makeLink(), pattern(kLarge, 1)));
  EXPECT_GT(device.pool().usage().pinnedBytes, 0);
  closeQueue();
  EXPECT_EQ(heldBytes(device), 0);
}

TEST_P(Buffers, HundredsOfSmallOnesStayApartAndAreFreed) {
  Device& device = queue().device();
  {
    const auto link = makeLink();
    std::vector<BufferPtr> all(700);
    for (unsigned i = 0; i < all.size(); ++i) all[i] = resultOf(link, pattern(1 + i, i));
    for (unsigned i = 0; i < all.size(); ++i) ASSERT_EQ(contents(*all[i]), pattern(1 + i, i));
  }
  closeQueue();
  EXPECT_EQ(heldBytes(device), 0);
}

TEST_P(Buffers, NoStreamGetsABlockThatAnotherStillUses) {
  MemoryPool& pool = queue().device().pool();
  const int one = 0;
  const int other = 0;
  const auto take = [&](const int& taker) {
    return pool.take(Place::Device, kLarge, &taker, MemoryPool::Reuse::AtOnce);
  };
  {
    const MemoryPool::Lease block = take(one);
    queue().clear(block->data, kLarge);
    block->users.add(queue().record());
  }
  EXPECT_TRUE(take(other)->users.isComplete());
}

TEST_P(Buffers, MoreMemoryThanThereIsGivesAnErrorAndTheDeviceGoesOn) {
  // A host may promise any amount that fits its address space.
  const std::size_t tooMuch = std::size_t{1} << (onCuda() ? 45 : 60);
  EXPECT_THAT(errorOf([&] { DeviceMemory(queue(), tooMuch); }),
              testing::HasSubstr("out of memory"));
  const Bytes bytes = pattern(kLarge, 1);
  EXPECT_EQ(contents(*resultOf(makeLink(), bytes)), bytes);
}

TEST_P(Buffers, AFifoKeepsItsOrderInBoundedMemory) {
  FrameFifo fifo(queue(), sizeof(double));
  const Signal source = noise(20000);
  const DeviceMemory stored(queue(), source);
  std::int64_t dropped = 0;
  forEachPiece(std::ssize(source), randomCuts(1, 200), [&](auto first, auto count) {
    fifo.append(stored.as<double>() + first, count);
    const std::int64_t surplus = std::max<std::int64_t>(fifo.frames() - 300, 0);
    fifo.drop(surplus);
    dropped += surplus;
    Signal held(static_cast<std::size_t>(fifo.frames()));
    queue().download(held.data(), fifo.at(0), held.size() * sizeof(double));
    ASSERT_EQ(held, Signal(source.begin() + dropped, source.begin() + first + count));
  });
  EXPECT_LT(queue().device().pool().usage().deviceBytes, stored.capacity() + 32768);
}

CUDADSP_TEST_ON(Buffers, kBothBackends);

}  // namespace
}  // namespace cudadsp::test::buffer_test
