#include "run/symbols.hpp"

#include <cxxabi.h>
#include <elf.h>
#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace opsieve {
namespace {

/// A target that overwrites its frames can name a new place with every crash.
constexpr size_t kMostKnown = 4096;

/// Empty if the bytes lie outside the file.
template <class Entry>
std::vector<Entry> read_table(std::ifstream& file, uint64_t offset, uint64_t size) {
  const auto file_size = static_cast<uint64_t>(file.seekg(0, std::ios::end).tellg());
  if (!file || offset > file_size || size > file_size - offset) return {};
  std::vector<Entry> table(size / sizeof(Entry));
  file.seekg(offset).read(reinterpret_cast<char*>(table.data()), table.size() * sizeof(Entry));
  return table;
}

std::string mangled_name_at(const std::string& module, uint64_t offset) {
  if (std::error_code error; !std::filesystem::is_regular_file(module, error)) return {};
  std::ifstream file(module, std::ios::binary);
  const auto header = read_table<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr));
  if (header.empty()) return {};
  const auto sections =
      read_table<Elf64_Shdr>(file, header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr));
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_SYMTAB && section.sh_type != SHT_DYNSYM) continue;
    if (section.sh_link >= sections.size()) continue;
    for (const Elf64_Sym& symbol : read_table<Elf64_Sym>(file, section.sh_offset, section.sh_size)) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || offset - symbol.st_value >= symbol.st_size) continue;
      std::string name;
      std::getline(file.seekg(sections[section.sh_link].sh_offset + symbol.st_name), name, '\0');
      return name;
    }
  }
  return {};
}

std::string readable_name(std::string mangled) {
  mangled = mangled.substr(0, mangled.find('.'));  // ".cold" and ".isra.0" are the compiler's own copies
  if (!mangled.starts_with("_Z")) return mangled;
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!demangled) return mangled;
  std::string name = demangled.get();
  int depth = 0;
  for (size_t at = name.rfind(')'); at != std::string::npos; --at) {
    depth += static_cast<int>(name[at] == ')') - static_cast<int>(name[at] == '(');
    if (depth == 0) return name.substr(0, at);
  }
  return name;
}

}  // namespace

std::string function_at(const std::string& module, uint64_t offset) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, uint64_t>, std::string> known;  // the same crashes come often
  const std::scoped_lock lock(mutex);
  if (known.size() == kMostKnown) known.clear();
  std::string& name = known[{module, offset}];
  if (name.empty()) name = readable_name(mangled_name_at(module, offset));
  if (name.empty()) name = fmt::format("{}+{:#x}", std::filesystem::path(module).filename().string(), offset);
  return name;
}

}  // namespace opsieve
