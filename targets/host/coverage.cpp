// The callbacks of SanitizerCoverage, which an instrumented target finds in the worker. They run in any
// thread and before any constructor, so all their state is plain, static and bounded. A race loses a count at
// most.
#include "coverage.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>
#include <span>
#include <unordered_set>
#include <vector>

#include "base/random.hpp"
#include "run/coverage_sites.hpp"

namespace opsieve::host {
namespace {

constexpr size_t kMostModules = 4096;
constexpr size_t kMostGuards = 1 << 24;
/// GCC's trace-pc numbers nothing, so its places are hashed into this many counters.
constexpr size_t kHashedPlaces = 1 << 18;
constexpr size_t kSites = 1 << 18;
constexpr size_t kMostMisses = 1 << 14;
constexpr uint64_t kMostSwitchCases = 32;
/// A larger number is an address or a hash, and no size.
constexpr int64_t kLargestHint = 1 << 20;

std::span<uint8_t> modules[kMostModules];
constinit size_t module_count = 0;
uint8_t guard_counters[kMostGuards];
constinit size_t guard_count = 0;
uint8_t place_counters[kHashedPlaces];
constinit uintptr_t first_module = 0;

/// One comparison in the target's code.
struct Site {
  uint32_t job;      ///< the last in which it was noted
  uint32_t reached;  ///< how many others had been reached before it, plus 1
  bool was_equal;
};
struct Miss {
  uint32_t reached;
  uint32_t site;
  Comparison comparison;
};

Site sites[kSites];
constinit uint32_t sites_reached = 0;
Miss misses[kMostMisses];
constinit std::atomic<size_t> miss_count = 0;
constinit uint32_t job = 0;
constinit Watch watch = Watch::nothing;
constinit bool counters_are_clear = false;
constinit wire::Coverage* board = nullptr;

void add_module(uint8_t* start, size_t size) {
  const auto is_it = [&](std::span<uint8_t> known) { return known.data() == start; };
  if (size > 0 && module_count < kMostModules && std::none_of(modules, modules + module_count, is_it))
    modules[module_count++] = {start, size};
}

/// The same in every process, wherever the libraries were mapped.
uint64_t place_of(void* address) {
  if (Dl_info info{}; first_module == 0 && dladdr(address, &info) != 0)
    first_module = reinterpret_cast<uintptr_t>(info.dli_fbase);
  return scramble(reinterpret_cast<uintptr_t>(address) - first_module);
}

bool tell(Feature feature) {
  const uint32_t index = board->feature_count++;
  if (index < std::size(board->features)) board->features[index] = feature;
  return index < std::size(board->features);
}

/// The first time that a number meets a constant is progress, even where the compiler has made no branch of
/// it.
void compare(uint64_t place, int64_t seen, int64_t wanted, bool constant) {
  Site& site = sites[place % kSites];
  const uint32_t name = constant ? site_of(place >> 32) : kNoSite;
  if (seen == wanted) {
    if (!std::exchange(site.was_equal, true) && constant) tell(hit_at(name));
    return;
  }
  if (site.was_equal || std::exchange(site.job, job) == job) return;
  const auto is_small = [](int64_t number) { return number > -kLargestHint && number < kLargestHint; };
  if (!is_small(seen) || !is_small(wanted)) return;
  if (site.reached == 0) site.reached = ++sites_reached;
  for (int way = constant ? 1 : 2; way > 0; --way, std::swap(seen, wanted)) {
    if (const size_t index = miss_count++; index < kMostMisses)
      misses[index] = {site.reached, name, {seen, wanted}};
  }
}

template <class Bits>
void compare_at(void* address, Bits wanted, Bits seen, bool constant) {
  using Signed = std::make_signed_t<Bits>;
  if (watch == Watch::news)
    compare(place_of(address), static_cast<Signed>(seen), static_cast<Signed>(wanted), constant);
}

void observe(const char* fact) {
  static std::mutex mutex;
  static std::unordered_set<Feature> told;
  const Feature feature = static_cast<Feature>(hash_text(fact)) | kFactBit;
  const std::scoped_lock lock(mutex);
  if (told.insert(feature).second || watch == Watch::all) tell(feature);
}

/// 1, 2, 3, then 4, 8, 16, 32 and 128 or more.
int bucket_of(uint8_t count) {
  if (count <= 3) return count - 1;
  return count >= 128 ? 7 : std::min<int>(std::bit_width(count), 6);
}

void tell_counters() {
  static std::vector<uint8_t> told;  // per counter, a bit per bucket
  size_t first = 0;
  for (const std::span<uint8_t> counters : std::span(modules, module_count)) {
    told.resize(std::max(told.size(), first + counters.size()));
    for (size_t at = 0; at < counters.size();) {
      // Nearly all are zero.
      if (uint64_t words[4]; at + sizeof words <= counters.size()) {
        std::memcpy(words, &counters[at], sizeof words);
        if ((words[0] | words[1] | words[2] | words[3]) == 0) {
          at += sizeof words;
          continue;
        }
      }
      for (const size_t end = std::min(at + 32, counters.size()); at < end; ++at) {
        if (counters[at] == 0) continue;
        const int bucket = bucket_of(std::exchange(counters[at], 0));
        uint8_t& buckets = told[first + at];
        const bool is_news = watch == Watch::all || ((buckets >> bucket) & 1) == 0;
        if (is_news && tell(((first + at) << kBucketBits) | bucket)) buckets |= 1U << bucket;
      }
    }
    first += counters.size();
  }
  board->counters = first;
}

/// Those between two variables are of use only to a case that is kept.
void tell_misses() {
  std::span all(misses, std::min<size_t>(miss_count, kMostMisses));
  if (board->feature_count == 0)
    all = all.first(all.size() - std::ranges::remove(all, kNoSite, &Miss::site).size());
  const auto count = static_cast<int64_t>(std::min(all.size(), std::size(board->comparisons)));
  std::ranges::partial_sort(all, all.begin() + count, std::greater(), &Miss::reached);
  std::ranges::transform(all.first(count), board->comparisons, &Miss::comparison);
  for (const Miss& miss : all.first(count)) tell(miss_at(miss.site));
  board->comparison_count = count;
}

}  // namespace

CoverageScope::CoverageScope(wire::Coverage& shared) : board_(shared) {
  board = &board_;
  const Watch wanted = board_.watch.exchange(Watch::nothing);
  if (!std::exchange(counters_are_clear, wanted != Watch::nothing) && wanted != Watch::nothing) {
    for (const std::span<uint8_t> counters : std::span(modules, module_count)) std::ranges::fill(counters, 0);
  }
  ++job;
  miss_count = 0;
  watch = wanted;
}

CoverageScope::~CoverageScope() {
  if (watch == Watch::nothing) return;
  tell_counters();
  watch = Watch::nothing;
  tell_misses();
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-non-const-parameter)
#pragma GCC visibility push(default)
extern "C" {

int opsieve_is_watching() { return watch == Watch::nothing ? 0 : 1; }
void opsieve_observe(const char* fact) {
  if (watch != Watch::nothing) observe(fact);
}

thread_local uintptr_t __sancov_lowest_stack;

void __sanitizer_cov_8bit_counters_init(uint8_t* start, uint8_t* end) { add_module(start, end - start); }
void __sanitizer_cov_bool_flag_init(uint8_t* start, uint8_t* end) { add_module(start, end - start); }

void __sanitizer_cov_trace_pc_guard_init(uint32_t* start, uint32_t* end) {
  if (start == end || *start != 0) return;
  const size_t first = guard_count + 1;  // counter 0 takes the guards past the limit
  for (uint32_t* guard = start; guard < end && guard_count + 1 < kMostGuards; ++guard) *guard = ++guard_count;
  add_module(guard_counters + first, guard_count + 1 - first);
}
void __sanitizer_cov_trace_pc_guard(uint32_t* guard) { ++guard_counters[*guard]; }

void __sanitizer_cov_trace_pc() {
  static constinit bool added = false;
  if (!std::exchange(added, true)) add_module(place_counters, kHashedPlaces);
  ++place_counters[place_of(__builtin_return_address(0)) % kHashedPlaces];
}

void __sanitizer_cov_trace_cmp1(uint8_t a, uint8_t b) {
  compare_at(__builtin_return_address(0), a, b, false);
}
void __sanitizer_cov_trace_cmp2(uint16_t a, uint16_t b) {
  compare_at(__builtin_return_address(0), a, b, false);
}
void __sanitizer_cov_trace_cmp4(uint32_t a, uint32_t b) {
  compare_at(__builtin_return_address(0), a, b, false);
}
void __sanitizer_cov_trace_cmp8(uint64_t a, uint64_t b) {
  compare_at(__builtin_return_address(0), a, b, false);
}
void __sanitizer_cov_trace_const_cmp1(uint8_t a, uint8_t b) {
  compare_at(__builtin_return_address(0), a, b, true);
}
void __sanitizer_cov_trace_const_cmp2(uint16_t a, uint16_t b) {
  compare_at(__builtin_return_address(0), a, b, true);
}
void __sanitizer_cov_trace_const_cmp4(uint32_t a, uint32_t b) {
  compare_at(__builtin_return_address(0), a, b, true);
}
void __sanitizer_cov_trace_const_cmp8(uint64_t a, uint64_t b) {
  compare_at(__builtin_return_address(0), a, b, true);
}

/// `cases` holds their count, their width in bits and then their values.
void __sanitizer_cov_trace_switch(uint64_t value, uint64_t* cases) {
  if (watch != Watch::news) return;
  const uint64_t place = place_of(__builtin_return_address(0));
  const auto widened = [spare = (64 - cases[1]) % 64](uint64_t bits) {
    return static_cast<int64_t>(bits << spare) >> spare;
  };
  for (uint64_t i = 0; i < std::min(cases[0], kMostSwitchCases); ++i)
    compare(scramble(place + i), widened(value), widened(cases[2 + i]), true);
}

// Of no use here, but a target may be built with them.
void __sanitizer_cov_pcs_init(const uintptr_t* /*start*/, const uintptr_t* /*end*/) {}
void __sanitizer_cov_trace_pc_indir(uintptr_t /*callee*/) {}
void __sanitizer_cov_trace_cmpf(float /*a*/, float /*b*/) {}
void __sanitizer_cov_trace_cmpd(double /*a*/, double /*b*/) {}
void __sanitizer_cov_trace_div4(uint32_t /*divisor*/) {}
void __sanitizer_cov_trace_div8(uint64_t /*divisor*/) {}
void __sanitizer_cov_trace_gep(uintptr_t /*index*/) {}
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-non-const-parameter)

}  // namespace opsieve::host
