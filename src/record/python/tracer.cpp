#include "record/python/tracer.h"

#include <fmt/format.h>
#include <frameobject.h>

#include <algorithm>
#include <map>

#include "record/slots.h"

namespace opscope::record::python {
namespace {

struct Release {
  void operator()(void* object) const { Py_XDECREF(static_cast<PyObject*>(object)); }
};
template <class T = PyObject>
using Owned = std::unique_ptr<T, Release>;

std::string text_of(PyObject* object) {
  const char* text = object == nullptr ? nullptr : PyUnicode_AsUTF8(object);
  if (text == nullptr) PyErr_Clear();
  return text == nullptr ? "?" : text;
}

/// Names frames as PyTorch's profiler does, each once.
class Names {
 public:
  Names(PyObject* module_call, std::vector<std::string> prefixes)
      : module_call_(module_call), prefixes_(std::move(prefixes)) {}

  bool is_module_call(const PyCodeObject* code) const {
    return static_cast<const void*>(code) == module_call_;
  }

  std::uint32_t id_of_code(PyCodeObject* code, Appender& buffer) {
    return id_of(code, buffer, [this, code] {
      // Held, so that its address cannot come to mean another.
      Py_INCREF(code);
      codes_.emplace_back(code);
      const std::string file = text_of(code->co_filename);
      const auto prefix =
          std::ranges::find_if(prefixes_, [&](const std::string& p) { return file.starts_with(p); });
      return fmt::format("{}({}): {}", file.substr(prefix == prefixes_.end() ? 0 : prefix->size()),
                         code->co_firstlineno, text_of(code->co_name));
    });
  }

  std::uint32_t id_of_builtin(PyObject* function, Appender& buffer) {
    return id_of(reinterpret_cast<PyCFunctionObject*>(function)->m_ml, buffer,
                 [function] { return text_of(Owned<>(PyObject_Repr(function)).get()); });
  }

  const char* of_module(PyFrameObject* frame) {
    const Owned<> locals(PyObject_GetAttrString(reinterpret_cast<PyObject*>(frame), "f_locals"));
    const Owned<> module(locals ? PyMapping_GetItemString(locals.get(), "self") : nullptr);
    if (!module) {
      PyErr_Clear();
      return "nn.Module";
    }
    // Holding a module would keep its weights alive. Its type tells when the address has been reused.
    const PyTypeObject* type = Py_TYPE(module.get());
    const char*& name = modules_[{module.get(), type}];
    if (name == nullptr)
      name = keep(fmt::format("nn.Module: {}_{}", type->tp_name, instances_[type->tp_name]++));
    return name;
  }

  /// A program may make up code for as long as it runs.
  bool is_full() const { return names_.size() + modules_.size() > kMostNames; }
  Names emptied() const { return {module_call_, prefixes_}; }

 private:
  static constexpr std::size_t kMostNames = 200'000;

  const char* keep(const std::string& text) { return texts_.copy({text.c_str(), text.size() + 1}).data(); }

  template <class Make>
  std::uint32_t id_of(const void* key, Appender& buffer, const Make& make) {
    return buffer.name_id_by_key(key, epoch_, [this, key, make] { return known(key, make); });
  }

  template <class Make>
  const char* known(const void* key, const Make& make) {
    const auto found = names_.find(key);
    if (found != names_.end()) [[likely]]
      return found->second;
    const char* name = keep(make());
    return names_[key] = name;
  }

  static inline std::uint32_t epochs = 0;

  /// The keys mean something only while this holds their objects.
  std::uint32_t epoch_ = ++epochs;
  PyObject* module_call_;
  std::vector<std::string> prefixes_;
  StringArena texts_;
  absl::flat_hash_map<const void*, const char*> names_;
  absl::flat_hash_map<std::pair<const void*, const void*>, const char*> modules_;
  std::map<std::string, int> instances_;
  std::vector<Owned<PyCodeObject>> codes_;
};

/// Not destroyed at exit, when there is no interpreter to give its objects back to.
Names* names = nullptr;

/// A frame makes one call into C at a time.
Token builtin_token_of(const PyFrameObject* frame) { return token_at(frame) | 1U; }

void end(unsigned wanted, Token token) {
  switchboard.for_each_buffer(wanted, [&](Appender& buffer) { buffer.end_call(0, token); });
}

template <class Deliver>
[[gnu::noinline]] void on_call(PyFrameObject* frame, const Deliver& deliver) {
  if (names->is_full()) *names = names->emptied();
  const Owned<PyCodeObject> code(PyFrame_GetCode(frame));
  if (names->is_module_call(code.get())) {
    const char* name = names->of_module(frame);
    return deliver(wants::kPythonFrames | wants::kModules, [&](Appender& buffer) {
      buffer.begin_call(flag::kPython, buffer.name_id(name), token_at(frame));
    });
  }
  deliver(wants::kPythonFrames, [&](Appender& buffer) {
    buffer.begin_call(flag::kPython, names->id_of_code(code.get(), buffer), token_at(frame));
  });
}

[[gnu::flatten]] int on_event(PyObject* /*unused*/, PyFrameObject* frame, int event,
                              PyObject* function) noexcept try {
  if (names == nullptr) return 0;
  if (event == PyTrace_C_CALL && PyCFunction_Check(function)) [[likely]] {
    switchboard.for_each_buffer(wants::kPythonFrames, [&](Appender& buffer) {
      buffer.begin_call(flag::kPython, names->id_of_builtin(function, buffer), builtin_token_of(frame));
    });
  } else if (event == PyTrace_C_RETURN || event == PyTrace_C_EXCEPTION) {
    end(wants::kPythonFrames, builtin_token_of(frame));
  } else if (event == PyTrace_CALL) {
    on_call(frame, [](unsigned wanted, const auto& write) { switchboard.for_each_buffer(wanted, write); });
  } else if (event == PyTrace_RETURN) {
    end(wants::kPythonFrames | wants::kModules, token_at(frame));
  }
  return 0;
} catch (const std::bad_alloc&) {
  return 0;
}

/// Replaces `from` by `to` on every thread, and leaves other profilers' functions alone.
void replace_on_all_threads(Py_tracefunc from, Py_tracefunc to) {
#if PY_VERSION_HEX >= 0x030c0000
  if (PyThreadState_Get()->c_profilefunc == from) PyEval_SetProfileAllThreads(to, nullptr);
#else
  for (PyThreadState* thread = PyInterpreterState_ThreadHead(PyInterpreterState_Get()); thread != nullptr;
       thread = PyThreadState_Next(thread)) {
    if (thread->c_profilefunc == from && _PyEval_SetProfile(thread, to, nullptr) != 0) PyErr_Clear();
  }
#endif
}

}  // namespace

void start_tracing(PyObject* module_call, std::vector<std::string> prefixes) {
  if (names == nullptr) names = new Names(module_call, std::move(prefixes));
  replace_on_all_threads(nullptr, on_event);
}

void trace_this_thread() { PyEval_SetProfile(names == nullptr ? nullptr : on_event, nullptr); }

void record_open_frames(unsigned slot) {
  std::vector<Owned<PyFrameObject>> frames;
  for (PyFrameObject* frame = PyThreadState_GetFrame(PyThreadState_Get()); frame != nullptr;
       frame = PyFrame_GetBack(frame)) {
    frames.emplace_back(frame);
  }
  for (; names != nullptr && !frames.empty(); frames.pop_back()) {
    on_call(frames.back().get(), [slot](unsigned wanted, const auto& write) {
      if (Appender* buffer = switchboard.buffer_wanting(slot, wanted)) write(*buffer);
    });
  }
}

void stop_tracing() {
  replace_on_all_threads(on_event, nullptr);
  delete std::exchange(names, nullptr);
}

}  // namespace opscope::record::python
