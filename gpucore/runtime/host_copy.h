#pragma once

#include <cstddef>

namespace cudadsp {

// Copies for a reader that is not this core, such as a card. The bytes go past the caches, which
// spares reading what they overwrite.
void copyPastCaches(void* target, const void* source, std::size_t bytes);

// The same on several threads, since one copies at a fraction of what the bus to a card can take.
void copyOnWorkers(void* target, const void* source, std::size_t bytes);

}  // namespace cudadsp
