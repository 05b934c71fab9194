#include <gmock/gmock.h>

#include <cmath>

#include "base/error.hpp"
#include "report/baseline.hpp"
#include "report/findings.hpp"
#include "report/page.hpp"
#include "report/text.hpp"

namespace opsieve {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;
using enum DType;

void replace_in(const Path& file, std::string_view old, std::string_view fresh) {
  std::string text = read_file(file);
  write_file(file, text.replace(text.find(old), old.size(), fresh));
}

Finding full_finding() {
  Finding finding = wrong_copy(reals(float32, {1, NAN, -0.0}), reals(float32, {1, 5, 0}));
  finding.severity = Severity::wrong_on_special_values;
  finding.traits = {"op=Identity", "type=float32"};
  finding.failure.settings = {1, 4, {"A"}};
  finding.failure.expected.grid = float16;
  finding.failure.crash = {"SIGSEGV", {"inner", "outer"}, "report", "last words"};
  finding.blame = {0, true, "B"};
  finding.rate = 0.25;
  finding.count = 7;
  finding.found_at = 1.5;
  return finding;
}

void expect_full_finding(const Path& folder) {
  Subject subject;
  const Finding read = read_finding(folder, &subject);
  const Finding wanted = full_finding();
  const auto fields = [](const Finding& f) {
    const Failure& x = f.failure;
    return std::tuple(std::tie(f.id, f.title, f.severity, f.traits, f.content, f.rate, f.count, f.found_at),
                      std::tie(f.blame.node, f.blame.optimizer, f.blame.pass),
                      std::tie(x.fault, x.settings, x.run, x.operand, x.actual, x.message),
                      std::tie(x.mismatch.miss, x.mismatch.position, x.mismatch.count, x.mismatch.distance),
                      std::tie(x.expected.type, x.expected.shape, x.expected.lo, x.expected.hi,
                               x.expected.nan, x.expected.grid, x.expected.signed_zeros),
                      std::tie(x.crash.cause, x.crash.frames, x.crash.sanitizer_report, x.crash.output));
  };
  EXPECT_TRUE(fields(read) == fields(wanted));
  EXPECT_EQ(subject.spec.target, "onnxruntime");
  EXPECT_EQ(subject.info.version, "1.26.0");
}

TEST(FindingFolder, ReadsBackWhole) {
  const Path folder = fresh_folder() / "finding";
  write_finding(folder, full_finding(), onnxruntime_subject());
  expect_full_finding(folder);
}

// Never regenerate the sample: it stands for the findings that users keep.
TEST(FindingFolder, OpensTheFirstFormat) { expect_full_finding(SAMPLES "/format_1"); }

TEST(FindingFolder, NamesWhatIsDamaged) {
  const Path folder = fresh_folder() / "finding";
  const auto damage = [&](std::string_view old, std::string_view fresh, const std::string& words) {
    write_finding(folder, full_finding(), onnxruntime_subject());
    replace_in(folder / "finding.json", old, fresh);
    EXPECT_THAT([&] { read_finding(folder); }, ThrowsMessage<Invalid>(HasSubstr(words)));
  };
  damage("\"format\": 1", "\"format\": 2", "needs a newer opsieve");
  damage("{", "", "finding.json");
  damage("wrong-value", "wrong-valeu", "did you mean 'wrong-value'");
  damage("\"position\": 1", "\"position\": 3", "does not fit");
  damage("\"Identity-1\"", "\"../outside\"", "an ID has only");
}

TEST(FindingFolder, NamesItsTargetFromAnyFolder) {
  const Path folder = fresh_folder();
  write_file(folder / "mine.py", "");
  const std::string relative = std::filesystem::relative(folder / "mine.py");
  write_finding(folder / "finding", full_finding(), {{.target = "python:" + relative}});
  Subject subject;
  read_finding(folder / "finding", &subject);
  EXPECT_TRUE(subject.spec.target.starts_with("python:/"));
  EXPECT_TRUE(std::filesystem::equivalent(subject.spec.target.substr(7), folder / "mine.py"));
}

TEST(Summary, ReadsBackWholeAndRanksFindings) {
  const Path folder = fresh_folder();
  EXPECT_FALSE(read_summary(folder));
  Summary summary{onnxruntime_subject(),
                  "7e",
                  {1, 4},
                  {"a-1"},
                  {"0/4"},
                  {{UINT64_MAX, 9}},
                  1,
                  2,
                  3,
                  4,
                  5,
                  8,
                  6,
                  0.1,
                  0.2,
                  0.3,
                  {{"Add: types", 2}}};
  summary.reach = {
      {{"Add", {{"int8", {1, 2, 3}}}}}, {{"Add", {{"a=1", 4}}}}, {{"Add", {{"Add", 5}}}}, {{"gelu", 6}}};
  summary.operators_in_scope = {"Add", "Sub"};
  std::vector findings(2, full_finding());
  findings[1].id = "Identity-2";
  findings[1].severity = Severity::crash;
  for (const Finding& finding : findings)
    write_finding(folder / "findings" / finding.id, finding, summary.subject);
  findings[0].count = 99;
  write_summary(folder, summary, findings);

  const Summary read = read_summary(folder).value();
  EXPECT_EQ(read.next_case, summary.next_case);
  EXPECT_EQ(read.reach.operators.at("Add").at("int8").unsupported, 3);
  EXPECT_EQ(read.reach.operators.at("Identity").at("float32").failed, 99 + 7);
  write_summary(folder / "again", read, findings);
  const std::string text = read_file(folder / "summary.json");
  EXPECT_EQ(read_file(folder / "again/summary.json"), text);
  EXPECT_THAT(text, HasSubstr("\"judged_share\": 0.75"));
  EXPECT_THAT(text, testing::ContainsRegex(R"("never_reached": \{\s*"operators": \[\s*"Sub"\s*\])"));

  const std::vector<Finding> ranked = read_findings(folder);
  ASSERT_EQ(ranked.size(), 2);
  EXPECT_EQ(ranked[0].id, "Identity-2");
  EXPECT_EQ(ranked[1].count, 99);
}

TEST(Markdown, TellsWhatAMaintainerNeeds) {
  const std::string text = markdown_report(full_finding(), onnxruntime_subject());
  for (const char* words :
       {"onnxruntime 1.26.0, optimizer on, 4 threads", "= Identity(x0)", "| [1] | nan | 5 |",
        "| [2] | -0 | 0 |", "must be NaN", "pass B cures it", "inner\nouter", "25% of tries"}) {
    EXPECT_THAT(text, HasSubstr(words));
  }
}

TEST(Markdown, KeepsTextAsText) {
  const std::string text = markdown_report(hostile_finding(), onnxruntime_subject());
  std::string outside;
  size_t at = 0;
  for (size_t open = 0; (open = text.find("\n````text\n", at)) != std::string::npos;) {
    outside += text.substr(at, open - at);
    at = text.find("\n````\n", open) + 6;
  }
  outside += text.substr(at);
  EXPECT_THAT(outside, HasSubstr(R"(\<img src=x)"));
  EXPECT_THAT(outside, Not(testing::ContainsRegex("[^\\][<>]|``|\nraise")));
}

TEST(Text, ShowsWhatDoesNotPrint) {
  EXPECT_EQ(printable_line("a\n\xff\"é\\"), "a\\n\\xff\"é\\");
  EXPECT_EQ(printable_lines("a\tb\r\n\x1b\n\n"), "a\tb\n\\x1b");
  EXPECT_THAT(printable_lines(std::string(100, '\n') + "x"), HasSubstr("21 more lines"));
}

TEST(Page, KeepsTextInsideItsData) {
  const Path folder = fresh_folder();
  Summary summary{onnxruntime_subject()};
  summary.subject.info.name = kHostile;
  summary.accepted_invalid[kHostile] = summary.reach.patterns[kHostile] = 1;
  summary.reach.operators[kHostile][kHostile] = {1, 1, 1};
  write_page(folder, summary, {hostile_finding()});
  const std::string page = read_file(folder / "report.html");
  for (const char* markup : {"<img", "<!--", "\xff", "\x1b"}) EXPECT_THAT(page, Not(HasSubstr(markup)));
  EXPECT_THAT(page, HasSubstr(R"(\u003cimg src=x)"));
  EXPECT_THAT(page, HasSubstr(R"("cells":"01")"));
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    for (const int shift : {big_endian ? 8 : 0, big_endian ? 0 : 8})
      bytes += static_cast<char>(unit >> shift);
  }
  return bytes;
}

TEST(Baseline, ReadsAndGrowsInAnyEncoding) {
  const Path file = fresh_folder() / "known.txt";
  const std::u16string wide = u"\uFEFFa-1 # \u010a is no line end\r\n\r\n  b_2";
  for (const std::string& bytes : {std::string("# known\na-1\t# é\n\n b_2 \n"),
                                   std::string("\xEF\xBB\xBF"
                                               "a-1\r\nb_2\r\n"),
                                   utf16(wide, false), utf16(wide, true)}) {
    write_file(file, bytes);
    EXPECT_THAT(read_baseline(file), ElementsAre("a-1", "b_2"));
    EXPECT_EQ(add_to_baseline(file, {{.id = "a-1"}, {.id = "c", .title = kHostile}}), 1);
    EXPECT_THAT(read_baseline(file), ElementsAre("a-1", "b_2", "c"));
    EXPECT_TRUE(read_file(file).starts_with(bytes));
  }
}

TEST(Baseline, NamesABadLine) {
  const Path file = fresh_folder() / "known.txt";
  EXPECT_THROW(read_baseline(file), Invalid);
  write_file(file, "a-1\nb-2 fixed soon\n");
  EXPECT_THAT([&] { read_baseline(file); },
              ThrowsMessage<Invalid>(HasSubstr("known.txt:2: 'b-2 fixed soon'")));
  EXPECT_THROW(add_to_baseline(file, {{.id = "c"}}), Invalid);
}

}  // namespace
}  // namespace opsieve
