// Sessions and their sources.

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "formats/interpret.h"
#include "formats/read.h"
#include "python/binding.h"
#include "record/library.h"
#include "record/loaded_library.h"
#include "record/markers/source.h"
#include "record/python/tracer.h"
#include "record/session.h"
#include "record/torch/source.h"

namespace opscope::python {
namespace {

using record::Session;

/// A forked child has a copy of the session without its thread, and perhaps with its lock held. There it is
/// neither used nor destroyed.
class SessionHandle {
 public:
  explicit SessionHandle(record::SessionOptions options)
      : session_(std::make_unique<Session>(std::move(options))) {}
  SessionHandle(const SessionHandle&) = delete;
  SessionHandle& operator=(const SessionHandle&) = delete;
  ~SessionHandle() {
    if (::getpid() != process_) std::ignore = session_.release();
  }

  Session* operator->() const {
    if (::getpid() != process_) throw Error("this recording belongs to the parent process");
    return session_.get();
  }

 private:
  std::unique_ptr<Session> session_;
  pid_t process_ = ::getpid();
};

void make_session(SessionHandle* place, bool memory, bool frames, bool modules,
                  const std::optional<Path>& journal, Nanos keep_last, std::size_t budget) {
  using namespace record::wants;
  const unsigned wanted =
      kCalls | (memory ? kMemory : 0) | (frames ? kPythonFrames : 0) | (modules ? kModules : 0);
  new (place) SessionHandle({wanted, journal.value_or(""), keep_last, budget});
}

/// Exit handlers run in reverse order, so this one comes before the destructors of loaded libraries.
void skip_destructors_at_exit() {
  ::on_exit(
      [](int status, void*) {
        std::fflush(nullptr);
        ::_exit(status);
      },
      nullptr);
}

void bind_session(nb::module_& module) {
  using nb::arg;
  nb::class_<SessionHandle>(module, "Session")
      .def("__init__", make_session, arg("memory"), arg("frames"), arg("modules"), arg("journal").none(),
           arg("keep_last_ns"), arg("budget_bytes"))
      .def_prop_ro("slot", [](SessionHandle& session) { return session->slot(); })
      .def(
          "has_calls", [](SessionHandle& session) { return session->has_calls(); }, Waits())
      .def(
          "resume", [](SessionHandle& session) { session->resume(); }, Waits())
      .def(
          "pause", [](SessionHandle& session, bool end_calls) { session->pause(end_calls); },
          arg("end_calls"), Waits())
      .def("step_done", [](SessionHandle& session, std::uint32_t number) { session->step_done(number); })
      .def(
          "set_metadata",
          [](SessionHandle& session, std::string_view key, std::string_view json) {
            session->set_metadata(key, json);
          },
          Waits())
      .def(
          "add_note",
          [](SessionHandle& session, const std::string& code, const std::string& message) {
            session->add_note({code, 1, message});
          },
          Waits())
      .def(
          "add_bridged",
          [](SessionHandle& session, const Job& bridged) {
            session->add_bridged(*bridged.ranks.at(0).trace);
          },
          Waits())
      .def(
          "attach",
          [](SessionHandle& session, record::Tracer& tracer, bool watches_graphs) {
            session->attach(tracer, watches_graphs);
          },
          arg("tracer"), arg("watches_graphs"), Waits())
      .def(
          "detach", [](SessionHandle& session, record::Tracer& tracer) { session->detach(tracer); }, Waits())
      .def(
          "dump", [](SessionHandle& session, const Path& path) { session->dump(path); }, Waits())
      .def(
          "dump_on_signal",
          [](SessionHandle& session, int signal, const Path& stem) { session->dump_on_signal(signal, stem); },
          Waits())
      .def(
          "stop", [](SessionHandle& session) { session->stop(); }, Waits())
      .def(
          "finish", [](SessionHandle& session) { return job_of(interpret(session->finish()), "recording"); },
          Computes());
}

void bind_adapter(nb::module_& module) {
  using Adapter = const OpscopeAdapter;
  nb::class_<OpscopeAdapter>(module, "Adapter")
      .def("attach",
           [](Adapter& adapter, unsigned slot, bool shapes, bool flops, bool all_threads) {
             return adapter.attach(slot, (shapes ? kOpscopeShapes : 0) | (flops ? kOpscopeFlops : 0) |
                                             (all_threads ? kOpscopeAllThreads : 0));
           })
      .def("attach_markers",
           [](Adapter& adapter, std::uintptr_t push, std::uintptr_t pop) {
             return adapter.attach_markers(std::bit_cast<void (*)(const char*)>(push),
                                           std::bit_cast<void (*)()>(pop));
           })
      .def("detach", [](Adapter& adapter, std::uint64_t handle) { adapter.detach(handle); })
      .def("hold_state",
           [](Adapter& adapter, bool shapes, bool memory) { adapter.hold_state(shapes, memory); })
      .def("release_state", [](Adapter& adapter) { adapter.release_state(); });
  module.def(
      "load_adapter", [](const Path& path) { return &record::load_adapter(path); }, nb::rv_policy::reference);
}

void bind_tracer(nb::module_& module) {
  nb::class_<record::Tracer>(module, "Tracer")
      .def_prop_ro("version", [](const record::Tracer& tracer) { return tracer.source().version(); })
      .def("flush", &record::Tracer::flush, Waits());
  module.def(
      "open_tracer",
      [](const Path& path, const Path& library) {
        return &record::Tracer::open(record::load_function<device::OpenSource>(path, "opscope_open_source"),
                                     library.c_str());
      },
      nb::rv_policy::reference);
  module.def("loaded_library", [](std::string_view prefix) -> std::optional<Path> {
    const std::string path = record::loaded_library(prefix);
    return path.empty() ? std::nullopt : std::optional<Path>(path);
  });
}

void bind_markers(nb::module_& module) {
  nb::class_<OpscopeMarkers>(module, "Markers")
      .def("take_roctx", [](const OpscopeMarkers& markers) { markers.take_roctx(); })
      .def("nvtx_functions", [](const OpscopeMarkers& markers) {
        return std::pair(std::bit_cast<std::uintptr_t>(markers.nvtx_push),
                         std::bit_cast<std::uintptr_t>(markers.nvtx_pop));
      });
  module.def(
      "load_markers", [](const Path& path) { return &record::load_markers(path); }, nb::rv_policy::reference);
}

}  // namespace

void bind_recorder(nb::module_& module) {
  bind_session(module);
  bind_adapter(module);
  bind_tracer(module);
  bind_markers(module);
  module.def("start_tracing", [](nb::handle module_call, std::vector<std::string> prefixes) {
    record::python::start_tracing(module_call.ptr(), std::move(prefixes));
  });
  module.def("skip_destructors_at_exit", skip_destructors_at_exit);
  module.def("trace_this_thread", record::python::trace_this_thread);
  module.def("record_open_frames", record::python::record_open_frames);
  module.def("stop_tracing", record::python::stop_tracing);
}

}  // namespace opscope::python
