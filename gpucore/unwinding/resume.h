#pragma once

#include <unwind.h>

namespace cudadsp::unwinding {

using Resume = void (*)(_Unwind_Exception*);

// That of the unwinder which raises exceptions. Null until one has reached this library's code.
Resume knownResume();

}  // namespace cudadsp::unwinding
