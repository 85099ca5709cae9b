#include "provider/Library.h"

#include <dlfcn.h>
#include <elf.h>
#include <fstream>

using namespace tensorc::provider;

/// The loader would crash on a truncated file. The table of sections comes last.
static bool isWhole(const std::filesystem::path &path) {
  Elf64_Ehdr header;
  std::ifstream file(path, std::ios::binary);
  return file.read(reinterpret_cast<char *>(&header), sizeof header) &&
         header.e_shoff + uint64_t{header.e_shentsize} * header.e_shnum <=
             static_cast<uint64_t>(file.seekg(0, std::ios::end).tellg());
}

Library tensorc::provider::openLibrary(const std::filesystem::path &path) {
  void *handle = isWhole(path) ? dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL) : nullptr;
  if (!handle)
    return nullptr;
  std::shared_ptr<void> owner(handle, dlclose);
  auto entry = reinterpret_cast<tensorc_entry>(dlsym(handle, TENSORC_ENTRY_NAME));
  return entry ? Library(owner, entry()) : nullptr;
}
