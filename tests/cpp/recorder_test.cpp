// The suite named Buffers also runs under ThreadSanitizer.

#include <filesystem>
#include <thread>

#include "record/bridge/merge.h"
#include "record/session.h"
#include "trace_builder.h"

namespace opscope::test {
namespace {

void open_call(unsigned slot, const std::string& name, record::Token token) {
  if (record::Appender* buffer = record::switchboard.buffer_wanting(slot, record::wants::kCalls))
    buffer->begin_call(0, buffer->name_id(name.c_str()), token);
}

void close_call(unsigned slot, record::Token token) {
  if (record::Appender* buffer = record::switchboard.buffer_in(slot))
    buffer->end_call(record::flag::kMayCrossThreads, token);
}

void make_calls(unsigned slot, int count) {
  for (int call = 0; call < count; ++call) {
    open_call(slot, "outer", 1);
    open_call(slot, call % 2 == 0 ? "even" : "odd", 2);
    close_call(slot, 2);
    close_call(slot, 1);
  }
}

std::map<std::string, int> count_names(const Events& events) {
  std::map<std::string, int> counts;
  for (const EventId id : events.ids()) {
    if (events.label(id).phase == 'X') ++counts[std::string(events.label(id).name)];
  }
  return counts;
}

TEST(Buffers, ThreadsThatComeAndGoLoseNothing) {
  record::Session session({});
  session.resume();
  for (int wave = 0; wave < 3; ++wave) {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int thread = 0; thread < 4; ++thread) threads.emplace_back(make_calls, session.slot(), 10'000);
  }
  const RawTrace trace = session.finish();
  EXPECT_EQ(count_names(trace.events),
            (std::map<std::string, int>{{"outer", 120'000}, {"even", 60'000}, {"odd", 60'000}}));
  EXPECT_THAT(trace.notes, IsEmpty());
}

TEST(Buffers, SessionsMayStartStopAndDumpWhileThreadsRecord) {
  const std::string path =
      std::filesystem::path(testing::TempDir()) / fmt::format("buffers-{}.opscope", ::getpid());
  const auto keep_calling = [](const std::stop_token& stop) {
    while (!stop.stop_requested()) make_calls(0, 10);
  };
  const std::jthread first(keep_calling);
  const std::jthread second(keep_calling);
  for (int round = 0; round < 10; ++round) {
    record::Session session({.keep_last = kSecond, .budget_bytes = 1 << 20});
    ASSERT_EQ(session.slot(), 0);
    session.resume();
    while (!session.has_calls()) std::this_thread::yield();
    session.dump(path);
    session.pause(true);
    session.resume();
  }
  EXPECT_GT(std::filesystem::file_size(path), 100);
  std::filesystem::remove(path);
}

TEST(Buffers, ACallThatEndsOnAnotherThreadIsDetached) {
  record::Session session({});
  session.resume();
  open_call(session.slot(), "async", 7);
  std::jthread(close_call, session.slot(), 7).join();
  const std::vector<std::string> events = spelled(session.finish().events);
  EXPECT_THAT(events, Contains(testing::ContainsRegex("async.*Detached=true$")));
}

TEST(Buffers, CallsThatReuseATokenEachGetTheirOwnEnd) {
  constexpr int kCalls = 20;
  record::Session session({});
  session.resume();
  for (int call = 0; call < kCalls; ++call) {
    open_call(session.slot(), std::to_string(call), 7);
    std::jthread(close_call, session.slot(), 7).join();
  }
  const Events events = session.finish().events;
  std::map<int, Interval> spans;
  for (const EventId id : events.ids()) {
    if (events.label(id).phase == 'X')
      spans[std::stoi(std::string(events.label(id).name))] = {events.start[id], events.end(id)};
  }
  ASSERT_EQ(spans.size(), kCalls);
  for (int call = 1; call < kCalls; ++call) EXPECT_LE(spans[call - 1].end, spans[call].start);
}

TEST(Buffers, ARecordingTooLongToDecodeAtItsEndLosesNothing) {
  record::Session session({});
  session.resume();
  make_calls(session.slot(), 300'000);
  EXPECT_EQ(count_names(session.finish().events),
            (std::map<std::string, int>{{"outer", 300'000}, {"even", 150'000}, {"odd", 150'000}}));
}

TEST(Buffers, WhatDoesNotFitIsCountedAndTheRestIsWhole) {
  constexpr int kCalls = 20'000;
  record::Slot slot(2 * sizeof(record::Chunk));
  slot.want(record::wants::kCalls);
  record::Collector collector;
  make_calls(slot.index(), kCalls);
  while (!collector.collect(slot, {})) {
  }
  const std::size_t before = collector.events().size();
  make_calls(slot.index(), 5);
  collector.collect(slot, {});
  EXPECT_EQ(collector.events().size(), before + 10);
  // Each event is two records.
  EXPECT_NEAR(double(2 * before) + double(collector.dropped()), 4 * kCalls, 4);
  EXPECT_GT(collector.dropped(), kCalls);
}

TEST(Buffers, EndlessNewNamesStayRight) {
  constexpr int kNames = 30'000;
  record::Session session({});
  session.resume();
  for (int name = 0; name < kNames; ++name) {
    open_call(session.slot(), fmt::format("{:060}", name), 1);
    close_call(session.slot(), 1);
  }
  const auto counts = count_names(session.finish().events);
  EXPECT_EQ(counts.size(), kNames);
  EXPECT_EQ(counts.rbegin()->first, fmt::format("{:060}", kNames - 1));
}

/// Reports from the launching threads, as HIP does.
struct LiveSource final : device::Source {
  const char* version() const override { return "live"; }
  void start() override { ++starts; }
  void flush(bool /*is_last*/) override {}
  void stop() override { ++stops; }
  std::uint64_t now() override { return static_cast<std::uint64_t>(record::read_clock(CLOCK_BOOTTIME)); }

  void launch() {
    const std::uint64_t time = now();
    device::Record launched{
        .type = device::Type::kernel, .start = time, .end = time + 1, .correlation = ++ids};
    sink->add(launched, "gemm");
    launched.type = device::Type::runtime_call;
    sink->add(launched, "hipLaunchKernel");
  }

  device::Sink* sink = nullptr;
  std::atomic<std::uint64_t> ids{0};
  int starts = 0;
  int stops = 0;
};

TEST(Buffers, SessionsMayJoinAndLeaveASourceWhileThreadsLaunch) {
  // More than one generation of launches.
  constexpr int kEach = 70'000;
  static LiveSource source;
  static record::Tracer& tracer = record::Tracer::open(
      [](device::Sink* sink, const char* /*library*/) -> device::Source* {
        source.sink = sink;
        return &source;
      },
      "");
  record::Session whole({});
  whole.attach(tracer, false);
  whole.resume();
  // The two clocks are paired to within a microsecond.
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  {
    const auto launch_all = [] {
      for (int launch = 0; launch < kEach; ++launch) source.launch();
    };
    const std::array<std::jthread, 2> threads{std::jthread(launch_all), std::jthread(launch_all)};
    for (int round = 0; round < 10; ++round) {
      record::Session brief({});
      brief.attach(tracer, false);
      brief.resume();
      tracer.flush();
      brief.stop();
    }
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  const RawTrace trace = whole.finish();
  EXPECT_EQ(count_names(trace.events),
            (std::map<std::string, int>{{"gemm", 2 * kEach}, {"hipLaunchKernel", 2 * kEach}}));
  EXPECT_THAT(trace.notes, IsEmpty());
  EXPECT_EQ(std::pair(source.starts, source.stops), std::pair(1, 1));
}

TEST(Bridge, LaunchesLandOnOurClockAndThreadsAndWarmUpIsLeftOut) {
  // The low half of this pthread is -549452224.
  record::ThreadIds threads;
  threads.add({55, 0x7f12'df40'0640, "main"}, 0);
  for (const char* reported : {"-549452224", "549452224", "55"}) {
    RawTrace theirs = TraceBuilder()
                          .on_thread(reported)
                          .launch(0, 1)
                          .kernel("warm-up", 1020, 1030, 1)
                          .launch(1010, 2)
                          .kernel("gemm", 1030, 1070, 2)
                          .raw();
    theirs.set_metadata("baseTimeNanoseconds", "9000000");
    RawTrace ours = TraceBuilder().on_thread("55").annotation("forward", 0, 60).op("mm", 5, 50).raw();
    ours.set_metadata("opscopeVersion", "\"1\"");
    const std::vector<Interval> windows{{TraceBuilder::kOrigin, kEndOfTime}};
    record::merge_bridged(*interpret(std::move(theirs)), {10'000'000, "100", threads, windows}, ours.events,
                          ours);
    const Job job = job_of(interpret(std::move(ours)), "test");
    EXPECT_THAT(texts(ask("launches", job), "op"), ElementsAre("mm"));
    EXPECT_THAT(micros(ask("launches", job), "start_ns"), ElementsAre(30));
    EXPECT_THAT(texts(ask("kernels", job), "name"), ElementsAre("gemm"));
    EXPECT_THAT(spelled(job.ranks[0].trace->events()),
                Contains("X|gpu_user_annotation|forward|0|7|5000030000|40000"));
  }
}

}  // namespace
}  // namespace opscope::test
