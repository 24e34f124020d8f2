#include "model/short_name.h"
#include "trace_builder.h"

namespace opscope::test {
namespace {

TEST(Breakdown, CommunicationUnderComputeIsNotExposed) {
  const Table table = ask("breakdown", TraceBuilder()
                                           .kernel("gemm", 0, 100)
                                           .kernel("gemm", 50, 90, 0, 8)
                                           .kernel("ncclDevKernel_AllReduce", 60, 130, 0, 20)
                                           .kernel("__amd_rocclr_copyBuffer", 120, 150)
                                           .kernel("__amd_rocclr_fillBufferAligned", 190, 200)
                                           .build());
  EXPECT_THAT(micros(table, "span_ns"), ElementsAre(200));
  EXPECT_THAT(micros(table, "compute_ns"), ElementsAre(100));
  EXPECT_THAT(micros(table, "exposed_comm_ns"), ElementsAre(30));
  EXPECT_THAT(micros(table, "exposed_memory_ns"), ElementsAre(30));
  EXPECT_THAT(micros(table, "idle_ns"), ElementsAre(40));
  EXPECT_THAT(micros(table, "comm_ns"), ElementsAre(70));
}

TEST(Ops, SelfTimeLeavesOutChildrenAndDeviceTimeRollsUp) {
  const Table table = ask("ops", TraceBuilder()
                                     .annotation("forward", 0, 200)
                                     .op("linear", 10, 90)
                                     .op("addmm", 20, 80)
                                     .launch(30, 1)
                                     .launch(150, 2)
                                     .kernel("gemm", 50, 450, 1)
                                     .kernel("custom", 450, 470, 2)
                                     .kernel("orphan", 470, 477, 9)
                                     .build());
  EXPECT_EQ(micros_by_name(table, "self_cpu_ns"),
            (ByName{{"forward", 115}, {"linear", 20}, {"addmm", 55}, {"(unattributed)", 0}}));
  EXPECT_EQ(micros_by_name(table, "self_device_ns"),
            (ByName{{"forward", 0}, {"linear", 0}, {"addmm", 400}, {"(unattributed)", 27}}));
  EXPECT_EQ(micros_by_name(table, "device_total_ns"),
            (ByName{{"forward", 420}, {"linear", 400}, {"addmm", 400}, {"(unattributed)", 27}}));
}

TEST(Ops, AnOnlyChildOfTheSameNameCountsOnce) {
  const Table once =
      ask("ops", TraceBuilder().op("sum", 0, 100).op("sum", 10, 90).op("fill", 20, 30).build());
  EXPECT_THAT(integers(once, "calls"), ElementsAre(1, 1));
  EXPECT_EQ(micros_by_name(once, "cpu_total_ns"), (ByName{{"sum", 100}, {"fill", 10}}));
  EXPECT_EQ(micros_by_name(once, "self_cpu_ns"), (ByName{{"sum", 90}, {"fill", 10}}));
  const Table twice =
      ask("ops", TraceBuilder().op("sum", 0, 100).op("sum", 10, 50).op("fill", 60, 70).build());
  EXPECT_THAT(integers(twice, "calls"), ElementsAre(2, 1));
}

TEST(Launches, TheOwnerIsOnTheLaunchsThreadWhateverExternalIdSays) {
  const Table table = ask("launches", TraceBuilder()
                                          .op("right", 0, 50, {{"External id", 1}})
                                          .launch(10, 1)
                                          .on_thread("2")
                                          .op("wrong", 5, 20, {{"External id", 2}})
                                          .event("kernel", "k", {"0", "stream 9"}, 40, 60,
                                                 {{"correlation", 1}, {"External id", 2}})
                                          .build());
  EXPECT_THAT(texts(table, "op"), ElementsAre("right"));
  EXPECT_THAT(integers(table, "stream"), ElementsAre(9));
  EXPECT_THAT(micros(table, "delay_ns"), ElementsAre(30));
}

TEST(Launches, ExternalIdServesWhereThereAreNoLaunchCalls) {
  const Job job = TraceBuilder()
                      .op("mm", 0, 50, {{"External id", 4}})
                      .event("kernel", "k", {"0", "7"}, 40, 60, {{"External id", 4}})
                      .build();
  EXPECT_EQ(micros_by_name(ask("ops", job), "self_device_ns"), (ByName{{"mm", 20}}));
  EXPECT_THAT(job.notes(), IsEmpty());
}

TEST(Launches, EqualTimesNestByTheOrderOfBeginningAndNotOfTheFile) {
  const Job job = TraceBuilder()
                      .launch(0, 1)
                      .op("inner", 0, 5, {{"External id", 2}})
                      .op("outer", 0, 5, {{"External id", 1}})
                      .kernel("k", 9, 10, 1)
                      .build();
  EXPECT_THAT(texts(ask("launches", job), "op"), ElementsAre("inner"));
}

TEST(Launches, TwoVendorsMayShareCorrelationAndDeviceNumbers) {
  const Job job =
      TraceBuilder()
          .op("on_cuda", 0, 20)
          .launch(5, 1)
          .op("on_xpu", 30, 50)
          .event("xpu_runtime", "urEnqueueKernelLaunch", {"100", "1"}, 35, 40, {{"correlation", 1}})
          .kernel("a", 60, 70, 1)
          .event("kernel", "b", {"0", "0"}, 65, 95, {{"device", 0}, {"correlation", 1}, {"sycl queue", 3}})
          .build();
  EXPECT_THAT(texts(ask("launches", job), "op"), ElementsAre("on_cuda", "on_xpu"));
  EXPECT_THAT(texts(ask("breakdown", job), "device_type"), ElementsAre("CUDA", "XPU"));
  EXPECT_THAT(micros(ask("breakdown", job), "span_ns"), ElementsAre(10, 30));
}

TEST(Steps, EveryStepCountsWithTheWorkThatAnyThreadLaunchedInIt) {
  const Table table = ask("steps", TraceBuilder()
                                       .annotation("ProfilerStep#8", 100, 250)
                                       .annotation("ProfilerStep#7", 0, 100)
                                       .on_thread("2")
                                       .launch(90, 1)
                                       .kernel("k", 120, 150, 1)
                                       .build());
  EXPECT_THAT(integers(table, "step"), ElementsAre(7, 8));
  EXPECT_THAT(micros(table, "duration_ns"), ElementsAre(100, 150));
  EXPECT_THAT(micros(table, "device_ns"), ElementsAre(30, 0));
}

TEST(Steps, EveryAnalysisCountsThoseThatOverlapTheFilter) {
  const Job job = TraceBuilder()
                      .annotation("ProfilerStep#0", 0, 101)
                      .annotation("ProfilerStep#1", 100, 200)
                      .annotation("forward", 110, 150)
                      .annotation("ProfilerStep#2", 200, 300)
                      .build();
  const auto expect_steps = [&](const Arguments& filter, std::int64_t count) {
    EXPECT_EQ(ask("steps", job, filter).size(), count);
    EXPECT_THAT(integers(ask("summary", job, filter), "steps"), ElementsAre(count));
    EXPECT_EQ(ask("stragglers", job, filter, "late_steps").size(), count);
  };
  expect_steps({{"from", {"150us"}}}, 2);
  expect_steps({{"from", {"120us"}}, {"to", {"130us"}}}, 1);
  expect_steps({{"annotation", {"forward"}}}, 1);
  // Step 0 reaches into it.
  expect_steps({{"step", {"1"}}}, 1);
}

std::string verdict_of(TraceBuilder& builder) {
  return texts(ask("summary", builder.build(), {}, "advice"), "message").back();
}

TEST(Advice, NamesWhatBoundsTheRunAndItsShare) {
  EXPECT_THAT(verdict_of(TraceBuilder().kernel("a", 0, 10).kernel("a", 90, 100)),
              testing::ContainsRegex("host-bound.*80.0%"));
  EXPECT_THAT(verdict_of(TraceBuilder().kernel("a", 0, 60).kernel("nccl", 60, 100)),
              testing::ContainsRegex("communication-bound.*40.0%"));
  EXPECT_THAT(verdict_of(TraceBuilder().kernel("a", 0, 90).kernel("nccl", 0, 100, 0, 8)),
              testing::ContainsRegex("compute-bound.*90.0%"));
  EXPECT_THAT(verdict_of(TraceBuilder().annotation("load", 0, 100).op("mm", 0, 30)),
              testing::ContainsRegex("host-bound.*70.0%"));
}

TEST(ShortName, KeepsTheFunctionAndItsFunctor) {
  EXPECT_EQ(short_name("void at::native::(anonymous namespace)::reduce<4, at::native::SumFunctor<float>, "
                       "at::detail::Array<char*, 3> >(int, float)",
                       40),
            "reduce<SumFunctor, float>");
  EXPECT_EQ(short_name("Memcpy HtoD (Pageable -> Device)", 10), "Memcpy HtoD (Pageable -> Device)");
}

}  // namespace
}  // namespace opscope::test
