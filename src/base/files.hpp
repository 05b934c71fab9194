#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/function_ref.hpp"

namespace opsieve {

using Path = std::filesystem::path;

/// The file's bytes. Throws Invalid, naming the file and the cause.
std::string read_file(const Path& path);

/// As read_file, less a leading UTF-8 byte-order mark.
std::string read_text(const Path& path);

/// Writes the file and any missing parent folders. Throws std::system_error.
void write_file(const Path& path, std::string_view bytes);

/// Writes the file so that a reader, or a kill, sees the old content or the new, never a part.
void replace_file(const Path& path, std::string_view bytes);

/// The same for a folder: `fill` writes into a hidden neighbour, which then takes the place of `path`.
void replace_folder(const Path& path, FunctionRef<void(const Path&)> fill);

/// Takes a folder away at one stroke, to `place`. What was there goes.
void move_folder(const Path& path, const Path& place);

}  // namespace opsieve
