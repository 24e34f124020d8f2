#include <fmt/ranges.h>

#include "formats/chrome/reader.h"
#include "formats/json/tokens.h"
#include "trace_builder.h"

namespace opscope::test {
namespace {

RawTrace read_json(std::string_view text, std::size_t chunk_bytes = chrome::kChunkBytes) {
  return chrome::read(*open_memory(text), chunk_bytes);
}

std::string event_text(std::string_view name, std::string_view args = "") {
  return fmt::format(
      "{{\n  \"ph\": \"X\", \"cat\": \"cpu_op\", \"name\": \"{}\", \"pid\": 1, \"tid\": 2,\n  \"ts\": 3, "
      "\"dur\": 4, \"args\": {{{}}}\n}}",
      name, args);
}

std::string document(std::string_view middle, std::string_view head = "") {
  return fmt::format("{{{}\"traceEvents\": [{},\n{},\n{}], \"traceName\": \"t\"}}", head, event_text("first"),
                     middle, event_text("last"));
}

TEST(Microseconds, AreReadExactly) {
  EXPECT_EQ(json::parse_microseconds("1798912797208975.265"), 1798912797208975265);
  EXPECT_EQ(json::parse_microseconds("\"12.5\""), 12500);
  EXPECT_EQ(json::parse_microseconds("1.6e15"), 1600000000000000000);
  EXPECT_EQ(json::parse_microseconds("-0.0015"), -2);
  EXPECT_EQ(json::parse_microseconds("2241346174209.6216"), 2241346174209622);
  for (const char* bad : {"", "1e40", "1.", "12345678x", "0x10", "null"})
    EXPECT_EQ(json::parse_microseconds(bad), kNoTime) << bad;
}

TEST(ChromeJson, EventsThatDifferOnlyInANumberAreEachReadAsWritten) {
  // Each is a time in nanoseconds, or stays text.
  const std::vector<std::pair<std::string, std::string>> numbers{
      {"7", "7000"},
      {"0", "0"},
      {"0.5", "500"},
      {"7.25", "7250"},
      {"7.0005", "7001"},
      {"7e2", "700000"},
      {"-7", "-7000"},
      {"-0", "0"},
      {"\"7\"", "7000"},
      {"1234567890123456.789", "1234567890123456789"},
      {"12345678", "12345678000"},
      {"7E-1", "700"}};
  std::vector<std::string> texts;
  std::vector<std::string> expected;
  for (int round = 0; round < 200; ++round) {
    for (const auto& [number, nanos] : numbers) {
      const std::string& other = numbers[index_of(round) % numbers.size()].first;
      texts.push_back(fmt::format(
          R"({{"ph":"X","cat":"c","name":"n","pid":1,"tid":{},"ts":{},"dur":4,"args":{{"a":{},"b":[{}]}}}})",
          round % 3, number, other, round % 2));
      expected.push_back(fmt::format("X|c|n|1|{}|{}|4000|a={}|b=[{}]", round % 3, nanos, other, round % 2));
    }
  }
  const RawTrace trace = read_json(fmt::format("[{}]", fmt::join(texts, ",")), 4096);
  EXPECT_EQ(spelled(trace.events), expected);
  EXPECT_THAT(trace.notes, IsEmpty());
}

TEST(ChromeJson, ANumberThatIsNotJsonFitsNoEarlierEvent) {
  const std::string sound = event_text("a", R"("n": 7)") + ",";
  for (const char* number : {"07", "7.", "7x", "-", "0x7"}) {
    const RawTrace trace =
        read_json(document(sound + sound + event_text("a", fmt::format(R"("n": {})", number))));
    EXPECT_THAT(spelled(trace.events).at(3), testing::EndsWith(fmt::format("n=\"{}\"", number)));
  }
}

struct Damaged {
  std::string name;
  std::string args;
  std::string read_as;
  std::string note;
};

TEST(ChromeJson, DamageIsMendedWhereverTheChunksAreCut) {
  const std::vector<Damaged> cases{
      {R"(C:\Users\new.py)", "", R"(C:\Users\new.py|1|2|3000|4000)", "mended_backslashes"},
      {R"(C:\dir\)", "", R"(C:\dir\|1|2|3000|4000)", "mended_backslashes"},
      {R"(say "hi")", "", R"(say "hi"|1|2|3000|4000)", "mended_quotes"},
      {R"(5" disk)", "", R"(5" disk|1|2|3000|4000)", "mended_quotes"},
      {R"({"a": "b", "id": ["c"]})", "", R"({"a": "b", "id": ["c"]}|1|2|3000|4000)", "mended_quotes"},
      {"a\nb\x01", "", "a\nb\x01|1|2|3000|4000", "mended_control_bytes"},
      {"a\xff", "", "a\ufffd|1|2|3000|4000", "mended_utf8"},
      {R"(a\ud800)", "", "a\ufffd|1|2|3000|4000", "mended_utf8"},
      {"n", R"("a": -inf, "b": [nan, 1], "c": )", R"(n|1|2|3000|4000|a="-inf"|b=["nan",1]|c=null)",
       "mended_values"},
      {"n", R"(, "a": 1,)", "n|1|2|3000|4000|a=1", "mended_commas"},
      {"n", R"("a": ["x"y", "z"], "b": "p"q")", R"(n|1|2|3000|4000|a=["x\"y","z"]|b="p\"q")",
       "mended_quotes"},
  };
  for (const Damaged& damaged : cases) {
    const std::string text = document(event_text(damaged.name, damaged.args));
    for (std::size_t chunk = 1; chunk < text.size(); chunk += 7) {
      const RawTrace trace = read_json(text, chunk);
      ASSERT_THAT(spelled(trace.events),
                  ElementsAre(HasSubstr("first"), "X|cpu_op|" + damaged.read_as, HasSubstr("last")))
          << chunk;
      ASSERT_THAT(codes(trace.notes), ElementsAre(damaged.note)) << damaged.read_as;
    }
  }
}

TEST(ChromeJson, TextThatLooksLikeAnEventDoesNotCutOne) {
  const std::string text = document(
      event_text(R"(a}, {\"ph\": 1)", R"("list": [{"name": 1}, {"ph": "X", "ts": 2}, {"ph": "X"}])"));
  const std::vector<std::string> whole = spelled(read_json(text).events);
  ASSERT_EQ(whole.at(1),
            R"(X|cpu_op|a}, {"ph": 1|1|2|3000|4000|list=[{"name":1},{"ph":"X","ts":2},{"ph":"X"}])");
  for (std::size_t chunk = 1; chunk < text.size(); ++chunk) {
    const RawTrace trace = read_json(text, chunk);
    ASSERT_EQ(spelled(trace.events), whole) << chunk;
    ASSERT_THAT(trace.notes, IsEmpty());
  }
}

TEST(ChromeJson, DamagedMetadataDoesNotCostTheEvents) {
  const RawTrace mended = read_json(document(event_text("n"), R"("note": "a "b" c", )"));
  EXPECT_EQ(mended.find_metadata("note"), R"("a \"b\" c")");
  const RawTrace skipped = read_json(document(event_text("n"), R"("note": {]}, )"));
  EXPECT_EQ(skipped.events.size(), 3);
  EXPECT_THAT(codes(skipped.notes), ElementsAre("unreadable_records"));
}

TEST(ChromeJson, AnEventBeyondMendingIsCountedAndItsNeighboursKept) {
  const RawTrace trace = read_json(document(R"({"ph": "X", "args": {"a": [1 }, 5: })"));
  EXPECT_THAT(spelled(trace.events), ElementsAre(HasSubstr("first"), HasSubstr("last")));
  EXPECT_THAT(codes(trace.notes), ElementsAre("unreadable_records"));
}

TEST(ChromeJson, ACutAnywhereKeepsEveryWholeEventBeforeIt) {
  const std::string text = document(event_text("middle"));
  const std::size_t first_end = text.find("\n}") + 2;
  for (std::size_t size = first_end; size < text.size(); ++size) {
    const std::string cut = text.substr(0, size);
    std::size_t whole = 0;
    for (std::size_t at = cut.find("\n}"); at != std::string::npos; at = cut.find("\n}", at + 1)) ++whole;
    const RawTrace trace = read_json(cut, 64);
    ASSERT_EQ(trace.events.size(), whole) << size;
    ASSERT_THAT(codes(trace.notes), ElementsAre("truncated")) << size;
  }
}

TEST(ChromeJson, BeginsAndEndsJoinWithTheArgumentsOfBoth) {
  const RawTrace trace = read_json(R"([{"ph":"E","pid":1,"tid":1,"ts":9,"args":{"a":2,"b":3}},
      {"ph":"B","name":"outer","pid":1,"tid":1,"ts":1},
      {"ph":"B","name":"inner","pid":1,"tid":1,"ts":4,"args":{"a":1}}])");
  EXPECT_THAT(spelled(trace.events), ElementsAre("X||outer|1|1|1000|8000", "X||inner|1|1|4000|5000|a=2|b=3"));
  EXPECT_THAT(codes(trace.notes), ElementsAre("begin_end_pairs", "unended_events"));
}

TEST(ChromeJson, NestingIsReadUpToTheLimitAndRefusedPastIt) {
  const auto nested = [](std::size_t levels) {
    return document(event_text("n", "\"a\":" + std::string(levels, '[') + std::string(levels, ']')));
  };
  for (const std::size_t chunk : {std::size_t{400}, chrome::kChunkBytes}) {
    EXPECT_EQ(read_json(nested(98), chunk).events.size(), 3);
    EXPECT_THAT([&] { read_json(nested(99), chunk); }, ThrowsMessage<Error>(HasSubstr("deeper than 100")));
  }
}

TEST(ChromeJson, TwoDocumentsAreRefusedRatherThanHalfRead) {
  const std::string one = document(event_text("n"));
  EXPECT_THAT([&] { read_json(one + one); }, ThrowsMessage<Error>(HasSubstr("more than one JSON document")));
}

}  // namespace
}  // namespace opscope::test
