// Does for the libraries of others what resume.cpp does for ours. The loader gives them the
// _Unwind_Resume that comes first in the process, and nothing that is loaded later can go before
// it. So this corrects the address in their tables of imports.
#include "gpucore/unwinding/rebind.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string_view>

#include "gpucore/unwinding/resume.h"

namespace cudadsp::unwinding {
namespace {

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as numbers
class LoadedLibrary {
 public:
  explicit LoadedLibrary(const link_map& map) : map_(map) {}

  [[nodiscard]] std::vector<std::string> needs() const {
    std::vector<std::string> names;
    for (const Elf64_Dyn* entry = map_.l_ld; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_NEEDED) names.emplace_back(table<char>(DT_STRTAB) + entry->d_un.d_val);
    }
    return names;
  }

  // Where it keeps the address of a function of another library, or null.
  [[nodiscard]] Resume* importOf(std::string_view function) const {
    for (const auto& [start, bytes] : {std::pair(DT_JMPREL, DT_PLTRELSZ), {DT_RELA, DT_RELASZ}}) {
      for (const Elf64_Rela& relocation :
           std::span(table<Elf64_Rela>(start), valueOf(bytes) / sizeof(Elf64_Rela))) {
        const Elf64_Sym& symbol = table<Elf64_Sym>(DT_SYMTAB)[ELF64_R_SYM(relocation.r_info)];
        if (symbol.st_shndx == SHN_UNDEF && table<char>(DT_STRTAB) + symbol.st_name == function) {
          return reinterpret_cast<Resume*>(map_.l_addr + relocation.r_offset);
        }
      }
    }
    return nullptr;
  }

  void write(Resume* import, Resume function) const {
    void* page = reinterpret_cast<void*>(pageOf(reinterpret_cast<std::uintptr_t>(import)));
    const bool isSealed = wasSealed(reinterpret_cast<std::uintptr_t>(page));
    if (isSealed && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0) return;
    *import = function;
    if (isSealed) mprotect(page, 1, PROT_READ);
  }

 private:
  static std::uintptr_t pageOf(std::uintptr_t address) {
    return address - address % static_cast<std::uintptr_t>(getpagesize());
  }

  [[nodiscard]] std::uint64_t valueOf(std::int64_t tag) const {
    const Elf64_Dyn* entry = map_.l_ld;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag) ++entry;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
  }

  // Some loaders add the library's base to these addresses, and others do not.
  template <class Entry>
  [[nodiscard]] const Entry* table(std::int64_t tag) const {
    const std::uint64_t address = valueOf(tag);
    return reinterpret_cast<const Entry*>(address < map_.l_addr ? map_.l_addr + address : address);
  }

  // Whether the loader made that page read-only when it had filled it in.
  [[nodiscard]] bool wasSealed(std::uintptr_t page) const {
    Dl_info library{};
    dladdr(map_.l_ld, &library);
    const auto* start = static_cast<const char*>(library.dli_fbase);
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(start);
    return std::ranges::any_of(
        std::span(reinterpret_cast<const Elf64_Phdr*>(start + header->e_phoff), header->e_phnum),
        [&](const Elf64_Phdr& segment) {
          const std::uintptr_t first = map_.l_addr + segment.p_vaddr;
          return segment.p_type == PT_GNU_RELRO && page >= pageOf(first) &&
                 page < pageOf(first + segment.p_memsz);
        });
  }

  const link_map& map_;
};
// NOLINTEND(performance-no-int-to-ptr)

// Only an exception shows which unwinder raises them.
Resume findResume() {
  try {
    throw std::exception();
  } catch (const std::exception&) {
    return knownResume();
  }
}

// One that raises exceptions of its own, as Rust's do, has both halves of one unwinder already.
bool leavesRaisingToLibstdcxx(const LoadedLibrary& library) {
  const auto isRuntime = [](const std::string& name) { return name.starts_with("libstdc++.so"); };
  return std::ranges::any_of(library.needs(), isRuntime) &&
         library.importOf("_Unwind_RaiseException") == nullptr;
}

}  // namespace

void rebind(std::vector<std::string> libraries) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const Resume resume = findResume();
  std::set<const link_map*> seen;
  while (resume != nullptr && !libraries.empty()) {
    const std::unique_ptr<void, int (*)(void*)> handle(
        dlopen(libraries.back().c_str(), RTLD_LAZY | RTLD_NOLOAD), dlclose);
    libraries.pop_back();
    const link_map* map = nullptr;
    if (!handle || dlinfo(handle.get(), RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0 ||
        !seen.insert(map).second) {
      continue;
    }
    const LoadedLibrary library(*map);
    std::ranges::copy(library.needs(), std::back_inserter(libraries));
    Resume* import =
        leavesRaisingToLibstdcxx(library) ? library.importOf("_Unwind_Resume") : nullptr;
    if (import != nullptr && *import != resume) library.write(import, resume);
  }
}

}  // namespace cudadsp::unwinding
