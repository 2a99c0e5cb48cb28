// Continues each exception in the unwinder that raised it.
//
// A process with GStreamer may hold two unwinders, libgcc_s and libunwind, whose functions have the
// same names and do not mix. The loader picks one for libstdc++, which raises exceptions, and again
// for each later library, which resumes them after its destructors. So the linker sends our calls
// here, where the personality routine's caller shows which unwinder is at work.
#include "gpucore/unwinding/resume.h"

#include <dlfcn.h>

#include <atomic>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
void __real__Unwind_Resume(_Unwind_Exception* exception);
_Unwind_Reason_Code __real___gxx_personality_v0(int version, _Unwind_Action actions,
                                                _Unwind_Exception_Class kind,
                                                _Unwind_Exception* exception,
                                                _Unwind_Context* context);
}

namespace {

using cudadsp::unwinding::Resume;

std::atomic<Resume> activeResume = nullptr;

// An unwinder that exports no such function is linked into this very binary.
Resume resumeOf(const void* unwinderCode) {
  Dl_info unwinder{};
  Dl_info owner{};
  if (dladdr(unwinderCode, &unwinder) == 0) return __real__Unwind_Resume;
  // Never closed, since the function is kept.
  void* library = dlopen(unwinder.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  void* resume = library != nullptr ? dlsym(library, "_Unwind_Resume") : nullptr;
  const bool isItsOwn = dladdr(resume, &owner) != 0 && owner.dli_fbase == unwinder.dli_fbase;
  return isItsOwn ? reinterpret_cast<Resume>(resume) : __real__Unwind_Resume;
}

}  // namespace

Resume cudadsp::unwinding::knownResume() { return activeResume; }

extern "C" _Unwind_Reason_Code __wrap___gxx_personality_v0(int version, _Unwind_Action actions,
                                                           _Unwind_Exception_Class kind,
                                                           _Unwind_Exception* exception,
                                                           _Unwind_Context* context) {
  if (activeResume == nullptr) activeResume = resumeOf(__builtin_return_address(0));
  return __real___gxx_personality_v0(version, actions, kind, exception, context);
}

extern "C" void __wrap__Unwind_Resume(_Unwind_Exception* exception) {
  const Resume resume = activeResume;
  // A C function's cleanup has another personality routine, so it may come before any of ours.
  (resume != nullptr ? resume : __real__Unwind_Resume)(exception);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
