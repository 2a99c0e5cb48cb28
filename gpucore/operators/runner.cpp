#include "gpucore/operators/runner.h"

#include <algorithm>
#include <utility>

#include "gpucore/operators/samples/samples.h"

namespace cudadsp {
namespace {

constexpr std::size_t kStepsInFlight = 8;

std::size_t bytesOf(const Input& input, const StreamFormat& format) {
  return static_cast<std::size_t>(input.frames * format.numbersPerFrame() *
                                  sampleBytes(input.type));
}

std::int64_t framesThatFit(std::size_t frameBytes) {
  return static_cast<std::int64_t>(std::max(Runner::kLargestBufferBytes / frameBytes, 1UL));
}

bool hasPlanes(const StoredFormat& format) { return format.planar && format.stream.channels > 1; }

void requireWholePlanes(const StoredFormat& format, std::size_t bytes) {
  if (hasPlanes(format) && bytes % format.frameBytes() != 0) {
    throw FormatError("a non-interleaved buffer of ", bytes,
                      " bytes does not hold the same whole number of samples for each channel");
  }
}

Strides stridesOf(const StoredFormat& format, std::int64_t frames) {
  return hasPlanes(format) ? channelMajor(format.stream, frames) : Strides{};
}

}  // namespace

Runner::Runner(std::shared_ptr<Link> link, std::unique_ptr<Operator> op, StoredFormat input,
               StoredFormat output, Listener& listener)
    : link_(std::move(link)),
      op_(std::move(op)),
      input_(std::move(input)),
      output_(std::move(output)),
      listener_(listener),
      deviceBlock_(link_->work(), op_->inputFormat().frameBytes()),
      gatherer_(link_, hasPlanes(input_) ? input_.stream.channels : 1),
      inputScratch_(link_->work()),
      unconverted_(link_->work()),
      unpacked_(link_->work()) {}

std::int64_t Runner::wholeFrames(std::size_t bytes) const {
  return static_cast<std::int64_t>(bytes / input_.frameBytes());
}

std::size_t Runner::inputBytes(std::int64_t frames) const {
  return static_cast<std::size_t>(frames) * input_.frameBytes();
}

std::int64_t Runner::framesTaken() const {
  return op_->framesIn() + deviceBlock_.frames() + wholeFrames(hostBytes());
}

std::int64_t Runner::largestOutput() const {
  const std::size_t frameBytes = std::max(op_->outputFormat().frameBytes(), output_.frameBytes());
  return std::min(framesThatFit(frameBytes), listener_.mostOutputFrames());
}

// The most of `frames` whose output stays within the bound, and at least one.
std::int64_t Runner::sliceOf(std::int64_t frames) const {
  const std::int64_t bound = largestOutput();
  // An average makes little output for its work, and a stop has to wait for a whole slice.
  if (input_.stream.isSignal() && output_.stream.kind == StreamKind::Spectrum) {
    const bool onCpu = link_->device().backend() == Backend::Cpu;
    frames = std::min(frames, bound * output_.stream.spectrum.hop * (onCpu ? 1 : 64));
  }
  if (op_->outputFrames(frames) <= bound) return frames;
  std::int64_t fits = 1;
  while (frames - fits > 1) {
    const std::int64_t middle = fits + (frames - fits) / 2;
    (op_->outputFrames(middle) <= bound ? fits : frames) = middle;
  }
  return fits;
}

// In few steps, because each size needs pinned memory of its own.
std::int64_t Runner::leastFrames() const {
  constexpr std::int64_t kGrowth = 8;
  std::int64_t frames = op_->framesIn() < blocks_.from ? 0 : blocks_.frames;
  while (blocks_.grow && frames > op_->framesIn() / kGrowth) frames /= kGrowth;
  return frames;
}

// A large buffer is better off with the workers, which share its copy.
bool Runner::suitsGathering(std::size_t bytes) const {
  return 4 * bytes < inputBytes(leastFrames()) && deviceBlock_.frames() == 0;
}

void Runner::gather(std::span<const std::byte> bytes) {
  requireWholePlanes(input_, bytes.size());
  const std::vector<std::byte> earlier = std::exchange(hostBlock_, {});
  for (const std::span<const std::byte> piece : {std::span(earlier), bytes}) {
    for (std::size_t done = 0; done < piece.size();) {
      const BufferPtr block = gatherer_.add(piece, done, inputBytes(leastFrames()));
      if (block && !processBuffer(*block, 0, wholeFrames(block->size()))) return;
    }
  }
}

void Runner::stopGathering() {
  const std::span held = gatherer_.takeHeld();
  hostBlock_.insert(hostBlock_.end(), held.begin(), held.end());
}

void Runner::push(std::span<const std::byte> bytes) {
  requireWholePlanes(input_, bytes.size());
  stopGathering();
  if (hasPlanes(input_)) {
    if (!hostBlock_.empty() && !processHost({}, std::exchange(hostBlock_, {}))) return;
    if (!bytes.empty()) processHost({}, bytes);
    return;
  }
  const std::int64_t lacking = std::max<std::int64_t>(leastFrames() - deviceBlock_.frames(), 1);
  std::int64_t frames = wholeFrames(hostBlock_.size() + bytes.size());
  if (frames < lacking) frames = 0;
  while (frames > 0) {
    const std::int64_t piece = std::min(
        frames, std::max(framesThatFit(inputBytes(1)), wholeFrames(hostBlock_.size()) + 1));
    const std::size_t held = std::min(hostBlock_.size(), inputBytes(piece));
    const std::size_t fresh = inputBytes(piece) - held;
    const bool goOn = processHost(std::span(hostBlock_).first(held), bytes.first(fresh));
    hostBlock_.erase(hostBlock_.begin(), hostBlock_.begin() + static_cast<std::ptrdiff_t>(held));
    if (!goOn) return;
    bytes = bytes.subspan(fresh);
    frames -= piece;
  }
  hostBlock_.insert(hostBlock_.end(), bytes.begin(), bytes.end());
}

void Runner::push(Buffer& buffer, std::size_t offset, std::size_t size) {
  const std::int64_t frames = wholeFrames(size);
  const SampleType type = op_->inputFormat().type;
  const std::size_t alignment =
      visitStored(type, [](auto stored) { return alignof(decltype(stored)); });
  if (&buffer.device() == &link_->device() && hostBytes() == 0 && frames > 0 &&
      inputBytes(frames) == size && buffer.isAligned(offset, alignment)) {
    processBuffer(buffer, offset, frames);
  } else {
    push({buffer.map(Buffer::Access::Read) + offset, size});
  }
}

void Runner::pushSilence(std::int64_t frames) {
  flushBlock();
  const StreamFormat& format = op_->inputFormat();
  Input silence{.frames = 1, .type = floatTypeFor(format.type)};
  const std::int64_t most = std::min(frames, framesThatFit(bytesOf(silence, format)));
  silence.frames = most;
  inputScratch_.reserve(bytesOf(silence, format));
  silence.data = inputScratch_.data();
  fillSamples(link_->work(), {inputScratch_.data(), silence.type, most * format.numbersPerFrame(),
                              format.silence()});
  for (; frames > 0; frames -= silence.frames) {
    silence.frames = std::min(frames, most);
    if (!processSlices(silence, nullptr)) return;
  }
}

void Runner::flushBlock() {
  const Blocks blocks = std::exchange(blocks_, {});
  push({});
  blocks_ = blocks;
  flushDeviceBlock();
}

void Runner::drain(std::int64_t endFrame) {
  while (op_->drainFrames() > 0 && op_->framesOut() < endFrame) {
    const std::int64_t frames =
        std::min({op_->drainFrames(), endFrame - op_->framesOut(), largestOutput()});
    if (!produce(frames, nullptr, [&](const Output& room) { op_->drain(room); })) return;
  }
}

std::vector<std::byte> Runner::reset() {
  op_->reset();
  deviceBlock_.clear();
  stopGathering();
  return std::exchange(hostBlock_, {});
}

bool Runner::processHost(std::span<const std::byte> head, std::span<const std::byte> body) {
  const std::int64_t frames = wholeFrames(head.size() + body.size());
  if (link_->device().backend() == Backend::Cpu && head.empty() &&
      isAligned(body.data(), op_->inputFormat().type)) {
    return processFrames(body.data(), frames, nullptr);
  }
  return processBuffer(*Buffer::upload(link_, head, body), 0, frames);
}

bool Runner::processBuffer(Buffer& buffer, std::size_t offset, std::int64_t frames) {
  const FinishIfThrown guard(link_->work());
  return processFrames(buffer.readOnDevice(*link_) + offset, frames, &buffer);
}

// `source`, if there is one, holds `data` and must learn how long it is read.
bool Runner::processFrames(const std::byte* data, std::int64_t frames, Buffer* source) {
  const StreamFormat& format = op_->inputFormat();
  if (input_.packing != Packing{}) {
    inputScratch_.reserve(frames * format.frameBytes());
    repackSamples(link_->work(), {data,
                                  input_.packing,
                                  inputScratch_.data(),
                                  {},
                                  format.type,
                                  frames * format.numbersPerFrame()});
    data = inputScratch_.data();
  }
  const Input input{data, frames, format.type, stridesOf(input_, frames)};
  if (deviceBlock_.frames() == 0 && frames >= leastFrames()) return processSlices(input, source);
  if (hasPlanes(input_)) {
    copyFrames(link_->work(), viewOf(data, format.type, format, input.strides),
               viewOf(deviceBlock_.extend(frames), format.type, format), format, frames);
  } else {
    deviceBlock_.append(data, frames);
  }
  if (source != nullptr) source->addReader(link_->work().record());
  return deviceBlock_.frames() < leastFrames() || flushDeviceBlock();
}

bool Runner::flushDeviceBlock() {
  const Input block{deviceBlock_.at(0), deviceBlock_.frames(), op_->inputFormat().type};
  deviceBlock_.clear();
  return processSlices(block, nullptr);
}

bool Runner::processSlices(Input input, Buffer* source) {
  while (input.frames > 0) {
    const Input slice{input.data, sliceOf(input.frames), input.type, input.strides};
    listener_.beforeProcess(slice.frames);
    const std::int64_t frames = op_->outputFrames(slice.frames);
    const auto fill = [&](const Output& room) { listener_.process(*op_, slice, room); };
    if (!produce(frames, source, fill)) return false;
    input.data =
        viewOf(input.data, input.type, op_->inputFormat(), input.strides).from(slice.frames).data;
    input.frames -= slice.frames;
  }
  return true;
}

// Each pass that the output needs writes where the next one reads, and the last one to `target`.
template <class Fill>
void Runner::store(std::int64_t frames, void* target, Fill fill) {
  const StreamFormat& made = op_->outputFormat();
  const SampleType type = output_.stream.type;
  const std::int64_t numbers = frames * made.numbersPerFrame();
  const bool repacks = output_.packing != Packing{};
  const auto scratch = [&](DeviceMemory& memory, SampleType held) {
    memory.reserve(numbers * sampleBytes(held));
    return static_cast<void*>(memory.data());
  };
  void* converted = repacks ? scratch(unpacked_, type) : target;
  void* first = type != made.type ? scratch(unconverted_, made.type) : converted;
  fill(Output{first, frames, stridesOf(output_, frames)});
  if (first != converted)
    convertSamples(link_->work(), {first, made.type, converted, type, numbers});
  if (repacks)
    repackSamples(link_->work(), {converted, {}, target, output_.packing, type, numbers});
}

// One step: `fill` writes that many frames, which are then delivered.
template <class Fill>
bool Runner::produce(std::int64_t frames, Buffer* source, Fill fill) {
  BufferPtr output = frames > 0 ? Buffer::forResult(link_, frames * output_.frameBytes()) : nullptr;
  if (output) {
    store(frames, output->resultTarget(), fill);
  } else {
    fill(Output{});
  }
  EventPtr done = link_->work().record();
  if (source != nullptr) source->addReader(done);
  if (output) output->completeResult(done);
  throttle(std::move(done));
  return listener_.deliver(std::move(output), frames);
}

void Runner::throttle(EventPtr step) {
  if (!step) return;
  inFlight_.push_back(std::move(step));
  if (inFlight_.size() <= kStepsInFlight) return;
  // Even a wait for what is complete takes microseconds, so one wait serves several steps.
  inFlight_.erase(inFlight_.begin(), inFlight_.begin() + kStepsInFlight / 2);
  inFlight_.front()->wait();
  inFlight_.pop_front();
}

}  // namespace cudadsp
