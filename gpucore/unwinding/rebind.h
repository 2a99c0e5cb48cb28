#pragma once

#include <string>
#include <vector>

namespace cudadsp::unwinding {

// Has these libraries of others, and all that they need, resume exceptions in the unwinder that
// raises them. It passes over a library that is not loaded.
void rebind(std::vector<std::string> libraries);

}  // namespace cudadsp::unwinding
