#include "formats/numpy.hpp"

#include <zip.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <numeric>
#include <utility>

namespace opsieve {
namespace {

/// What follows `'key':` in the header, which is a Python dictionary.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  const size_t start = header.find_first_not_of(": ", colon);
  if (start == std::string_view::npos) throw Invalid(fmt::format("its header lacks '{}'", key));
  return header.substr(start);
}

Shape parse_shape(std::string_view text) {
  if (!text.starts_with('(') || !text.contains(')')) throw Invalid("its header has a damaged shape");
  Shape shape;
  text = text.substr(1, text.find(')') - 1);
  // Python 2 wrote an L after each number.
  for (size_t start = 0; (start = text.find_first_not_of(", L", start)) != std::string_view::npos;) {
    const auto [end, error] = std::from_chars(&text[start], text.data() + text.size(), shape.emplace_back());
    if (error != std::errc()) throw Invalid("its header has a damaged shape");
    start = end - text.data();
  }
  expect_supported_rank(shape.size());
  return shape;
}

struct Element {
  DType type;
  size_t width;
  bool big_endian;
};

Element parse_element(std::string_view text, DType expected) {
  if (text.starts_with('[')) throw Unsupported("arrays of records are not supported");
  text = text.substr(1, text.find(text.front(), 1) - 1);
  const bool big_endian = text.starts_with('>');
  const std::string_view code = text.substr(std::min(text.find_first_not_of("<>|="), text.size()));
  constexpr std::pair<std::string_view, DType> kCodes[] = {
      {"f2", DType::float16},   {"f4", DType::float32}, {"f8", DType::float64}, {"b1", DType::boolean},
      {"i1", DType::int8},      {"i2", DType::int16},   {"i4", DType::int32},   {"i8", DType::int64},
      {"u1", DType::uint8},     {"u2", DType::uint16},  {"u4", DType::uint32},  {"u8", DType::uint64},
      {"f1", DType::float8e5m2}};
  for (const auto& [known, type] : kCodes) {
    if (code == known) return {type, byte_count(type, 1), big_endian};
  }
  const size_t width = byte_count(expected, 1);
  if (expected >= DType::bfloat16 && code == fmt::format("V{}", width)) return {expected, width, big_endian};
  throw Unsupported(fmt::format("NumPy type {:?} is not supported", text));
}

std::string from_column_major(const std::string& bytes, const Shape& shape, size_t width) {
  Ints strides = strides_of(Shape(shape.rbegin(), shape.rend()));
  std::ranges::reverse(strides);
  std::string rows(bytes.size(), '\0');
  for_each_index(shape, [&](const Ints& index, int64_t position) {
    const int64_t from = std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0});
    std::memcpy(&rows[position * width], &bytes[from * width], width);
  });
  return rows;
}

}  // namespace

Tensor parse_npy(std::string bytes, DType expected) {
  constexpr size_t kLengthAt = 8;  // after the magic and two bytes of version
  if (!bytes.starts_with("\x93NUMPY") || bytes.size() < kLengthAt + 4) throw Invalid("it is not a .npy file");
  const int version = static_cast<uint8_t>(bytes[6]);
  if (version < 1 || version > 3) throw Unsupported(fmt::format(".npy version {} is not supported", version));
  const size_t header_at = kLengthAt + (version == 1 ? 2 : 4);
  size_t length = 0;
  std::memcpy(&length, &bytes[kLengthAt], header_at - kLengthAt);
  if (header_at + length > bytes.size()) throw Invalid("it is cut short in its header");
  const std::string header = bytes.substr(header_at, length);
  bytes.erase(0, header_at + length);

  const auto [type, width, big_endian] = parse_element(value_of(header, "descr"), expected);
  Shape shape = parse_shape(value_of(header, "shape"));
  if (const size_t needed = element_count(shape) * width; bytes.size() != needed) {
    throw Invalid(fmt::format("it holds {} bytes of values, but {}{} needs {}", bytes.size(), type,
                              shape_text(shape), needed));
  }
  for (size_t at = 0; big_endian && at < bytes.size(); at += width)
    std::reverse(&bytes[at], &bytes[at] + width);
  if (value_of(header, "fortran_order").starts_with("True")) bytes = from_column_major(bytes, shape, width);
  if (info(type).bits >= 8) return {type, std::move(shape), std::move(bytes)};

  // NumPy gives each element a byte of its own. Packing keeps the low bits of integers, so those carry the
  // codes.
  const DType carrier = info(type).bits == 4 ? DType::uint4 : DType::uint2;
  Tensor packed = Tensor::from_integers(carrier, std::move(shape), Ints(bytes.begin(), bytes.end()));
  packed.type = type;
  return packed;
}

Npz::Npz(const Path& path) {
  zip_t* archive = zip_open(path.c_str(), ZIP_RDONLY, nullptr);
  if (archive == nullptr) throw Invalid("it is unreadable, cut short or not a .npz file");
  archive_.reset(archive, zip_discard);
}

std::vector<std::string> Npz::names() const {
  std::vector<std::string> names;
  for (int64_t index = 0; index < zip_get_num_entries(archive_.get(), 0); ++index) {
    const char* entry = zip_get_name(archive_.get(), index, 0);
    const std::string_view name = entry == nullptr ? "" : entry;
    if (name.ends_with(".npy")) names.emplace_back(name.substr(0, name.size() - 4));
  }
  return names;
}

std::string Npz::read(const std::string& name, ByteBudget& budget) const {
  const std::string entry = name + ".npy";
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen(archive_.get(), entry.c_str(), 0),
                                                                zip_fclose);
  zip_stat_t stat;
  if (!file || zip_stat(archive_.get(), entry.c_str(), 0, &stat) != 0)
    throw Invalid(zip_strerror(archive_.get()));
  budget.spend(stat.size, "the tensors of one run");
  // The size is only a claim, so room is made as the bytes come.
  std::string bytes;
  bool whole = true;
  while (whole && bytes.size() < stat.size) {
    const size_t have = bytes.size();
    const size_t more = std::min<size_t>(stat.size - have, std::max<size_t>(have, 1 << 16));
    bytes.resize(have + more);
    whole = std::cmp_equal(zip_fread(file.get(), &bytes[have], more), more);
  }
  // The checksum is compared only once a read goes past the end.
  char past = 0;
  if (!whole || zip_fread(file.get(), &past, 1) != 0) {
    throw Invalid(fmt::format("it is damaged: {}", zip_file_strerror(file.get())));
  }
  return bytes;
}

}  // namespace opsieve
