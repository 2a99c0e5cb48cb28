#include "gpucore/operators/channels/referencer.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "gpucore/format/channel_list.h"
#include "gpucore/operators/channels/run_frames.h"
#include "kernels/channels/reference.h"

namespace cudadsp {
namespace {

using kernels::channels::Reference;

std::vector<std::vector<int>> groupsOf(const ReferenceSettings& settings, int channels) {
  requireChannelsBelow("bypass-channels", settings.bypassChannels, channels);
  std::vector<bool> bypassed(channels);
  for (const int channel : settings.bypassChannels) bypassed[channel] = true;

  std::vector<std::vector<int>> groups = settings.groups;
  if (groups.empty()) {
    std::vector<int>& all = groups.emplace_back(channels);
    std::iota(all.begin(), all.end(), 0);
  }
  std::vector<bool> taken(channels);
  for (std::vector<int>& group : groups) {
    requireChannelsBelow("groups", group, channels);
    std::erase_if(group, [&](int channel) { return bypassed[channel]; });
    std::ranges::sort(group);
    for (const int channel : group) {
      if (taken[channel]) throw SettingError("groups: channel ", channel, " is in two groups");
      taken[channel] = true;
    }
  }
  std::erase_if(groups, [](const std::vector<int>& group) { return group.empty(); });
  return groups;
}

}  // namespace

Referencer::Referencer(Queue& queue, const StreamFormat& input, const ReferenceSettings& settings)
    : FrameOperator(queue, input),
      mode_(settings.mode),
      groups_(groupsOf(settings, input.channels)),
      members_(queue),
      starts_(queue),
      groupOf_(queue) {
  if (input.kind != StreamKind::Audio) throw FormatError("only audio can be referenced");
  StreamFormat output = input;
  output.type = outputTypeFor(settings.outputFormat, input);
  setOutputFormat(output);

  std::vector<int> members;
  std::vector<int> starts{0};
  std::vector<int> groupOf(input.channels, Reference::kNoGroup);
  for (const std::vector<int>& group : groups_) {
    for (const int channel : group) groupOf[channel] = static_cast<int>(starts.size()) - 1;
    members.insert(members.end(), group.begin(), group.end());
    starts.push_back(static_cast<int>(members.size()));
    largestGroup_ = std::max(largestGroup_, static_cast<int>(group.size()));
  }
  for (int channel = 0; channel < input.channels; ++channel) {
    if (groupOf[channel] == Reference::kNoGroup) members.push_back(channel);
  }
  members_.assign(members);
  starts_.assign(starts);
  groupOf_.assign(groupOf);
  if (largestGroup_ == 1) warn("a channel that is its own reference comes out as silence");
}

void Referencer::requireSlotsApart(int slots) const {
  const int width = inputFormat().channels / slots;
  for (const std::vector<int>& group : groups_) {
    if (group.front() / width == group.back() / width) continue;
    throw SettingError("groups: channels ", group.front(), " and ", group.back(),
                       " share a reference, which would mix two streams of this batch; ",
                       "give each stream's ", width, " channels a group");
  }
}

int Referencer::make(const kernels::channels::Frames& frames) {
  const Reference job{.frames = frames,
                      .members = members_.as<int>(),
                      .starts = starts_.as<int>(),
                      .groupOf = groupOf_.as<int>(),
                      .channels = inputFormat().channels,
                      .groups = static_cast<int>(groups_.size()),
                      .largestGroup = largestGroup_,
                      .median = mode_ == ReferenceMode::Median};
  channels::runFrames(queue(), job, std::int64_t{job.channels} * (job.median ? 8 : 2));
  return frames.count;
}

}  // namespace cudadsp
