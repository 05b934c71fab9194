#include "campaign/corpus_folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <ranges>

#include "base/error.hpp"
#include "base/random.hpp"
#include "formats/load.hpp"
#include "graph/store.hpp"

namespace opsieve {
namespace {

namespace fs = std::filesystem;

constexpr size_t kDigitsInName = 16;

bool is_case_folder(const Path& folder) {
  return fs::exists(folder / "model.onnx") || fs::exists(folder / "case.txtpb");
}

/// A model's external data and a README are no cases.
bool is_case_file(const Path& path) { return path.extension() == ".onnx" || is_stored_case(path); }

}  // namespace

void sort_by_size(std::vector<Path>& paths) {
  std::vector<std::pair<uintmax_t, Path>> sized;
  std::error_code no_file;
  for (Path& path : paths) sized.emplace_back(fs::file_size(path, no_file), std::move(path));
  std::ranges::sort(sized);
  std::ranges::move(sized | std::views::values, paths.begin());
}

CorpusFolder::CorpusFolder(Path path, Skipped skipped)
    : path_(std::move(path)), skipped_(std::move(skipped)) {
  if (fs::exists(path_) && !fs::is_directory(path_))
    throw Invalid(fmt::format("the corpus {} is no folder; put your models into one", path_.string()));
  fs::create_directories(path_);
}

void CorpusFolder::add(const Case& content) {
  const std::string bytes = encode_case(content);
  const Path path = path_ / fmt::format("{:0{}x}.binpb", hash_text(bytes), kDigitsInName);
  if (!known_.insert(hash_text(path.native())).second) return;
  // Another campaign may be writing the very same case.
  const Path own = path_ / fmt::format(".{:08x}", std::random_device()());
  replace_file(own, bytes);
  fs::rename(own, path);
}

std::vector<Path> CorpusFolder::take_news() {
  std::vector<Path> news;
  std::error_code gone;  // others may be at work in the folder
  for (fs::recursive_directory_iterator entry(path_, gone), end; entry != end; entry.increment(gone)) {
    const Path& path = entry->path();
    const bool hidden = path.filename().string().starts_with('.');
    const bool known = known_.contains(hash_text(path.native()));
    const bool is_case =
        !hidden && !known && (entry->is_directory(gone) ? is_case_folder(path) : is_case_file(path));
    if (hidden || known || is_case) entry.disable_recursion_pending();
    if (!is_case) continue;
    known_.insert(hash_text(path.native()));
    news.push_back(path);
  }
  sort_by_size(news);
  return news;
}

std::optional<Case> CorpusFolder::read(const Path& path) const {
  try {
    return load_path(path).content;
  } catch (const Invalid& error) {
    skipped_(error.what());
  } catch (const Unsupported& error) {
    skipped_(fmt::format("{}: {}", path.string(), error.what()));
  }
  return {};
}

bool CorpusFolder::is_bred(const Path& path) {
  const std::string stem = path.stem().string();
  return stem.size() >= kDigitsInName && stem.find_first_not_of("0123456789abcdef") == std::string::npos &&
         path.extension() != ".onnx";
}

}  // namespace opsieve
