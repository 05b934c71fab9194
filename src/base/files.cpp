#include "base/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "base/error.hpp"

namespace opsieve {
namespace {

using File = std::unique_ptr<FILE, decltype([](FILE* file) { std::fclose(file); })>;

Path hidden_neighbour(const Path& path) {
  return path.parent_path() / ("." + path.filename().string() + ".part");
}

/// What is left of a write that failed would keep a full disk full.
class Draft {
 public:
  explicit Draft(const Path& final) : path(hidden_neighbour(final)) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    std::error_code gone;
    std::filesystem::remove_all(path, gone);
  }

  const Path path;
};

[[noreturn]] void cannot_write(const Path& path) {
  throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
}

}  // namespace

std::string read_file(const Path& path) {
  std::error_code error;
  const size_t size = std::filesystem::file_size(path, error);
  if (!error) {
    std::string bytes(size, '\0');
    const File file(std::fopen(path.c_str(), "rbe"));
    if (file && std::fread(bytes.data(), 1, size, file.get()) == size) return bytes;
    error.assign(errno, std::generic_category());
  }
  throw Invalid(fmt::format("cannot read {}: {}", path.string(), error.message()));
}

std::string read_text(const Path& path) {
  std::string text = read_file(path);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

void write_file(const Path& path, std::string_view bytes) {
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path());
  File file(std::fopen(path.c_str(), "wbe"));
  // A network file system may say that it is full only as the file is closed.
  if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
      std::fclose(file.release()) != 0) {
    cannot_write(path);
  }
}

void replace_file(const Path& path, std::string_view bytes) {
  const Draft draft(path);
  write_file(draft.path, bytes);
  std::filesystem::rename(draft.path, path);
}

void replace_folder(const Path& path, FunctionRef<void(const Path&)> fill) {
  const Draft draft(path);
  const Path& part = draft.path;
  std::filesystem::remove_all(part);
  std::filesystem::create_directories(part);
  fill(part);
  if (!std::filesystem::exists(path)) {
    std::filesystem::rename(part, path);
  } else if (renameat2(AT_FDCWD, part.c_str(), AT_FDCWD, path.c_str(), RENAME_EXCHANGE) != 0) {
    // Network file systems cannot swap folders; there each file is replaced whole.
    for (const auto& entry : std::filesystem::recursive_directory_iterator(part)) {
      if (entry.is_regular_file())
        replace_file(path / entry.path().lexically_relative(part), read_file(entry));
    }
  }
}

void move_folder(const Path& path, const Path& place) {
  std::filesystem::remove_all(place);
  std::filesystem::create_directories(place.parent_path());
  std::filesystem::rename(path, place);
}

}  // namespace opsieve
