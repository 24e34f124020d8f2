#include "record/torch/inputs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <string>
#include <vector>

#include "formats/dialect/vocabulary.h"
#include "formats/json/tokens.h"
#include "record/torch/source.h"

namespace opscope::record {
namespace {

struct Input {
  std::string type;
  std::string value = {};
  std::string sizes = "[]";
  std::string strides = "[]";
};

std::string listed(const std::vector<Input>& inputs, std::string Input::* part,
                   std::string_view separator = ",", bool as_text = false) {
  std::string out = "[";
  for (const Input& input : inputs) {
    if (&input != inputs.data()) out += separator;
    out += as_text ? json::quoted(input.*part) : input.*part;
  }
  return out + ']';
}

class InputReader {
 public:
  explicit InputReader(std::string_view varints) : varints_(varints) {}

  std::vector<Input> read(std::size_t most) {
    std::vector<Input> inputs;
    while (inputs.size() < most && !varints_.empty()) inputs.push_back(read_one());
    return inputs;
  }

 private:
  std::int64_t take() { return take_integer(varints_); }

  std::string take_list(std::size_t count) {
    std::vector<std::int64_t> values(count);
    for (std::int64_t& value : values) value = take();
    return fmt::format("[{}]", fmt::join(values, ","));
  }

  Input read_one() {
    const std::size_t head = index_of(take());
    const auto tag = static_cast<OpscopeInputTag>(head & 0xfU);
    const std::size_t count = head >> 4U;
    switch (tag) {
      case kOpscopeTensor:
      case kOpscopeUnstridedTensor:
        return {loaded_adapter()->dtype_name(static_cast<int>(take())), "", take_list(count),
                take_list(tag == kOpscopeTensor ? count : 0)};
      case kOpscopeTensorList: {
        const std::vector<Input> tensors = read(count);
        return {"TensorList", "", listed(tensors, &Input::sizes), listed(tensors, &Input::strides)};
      }
      case kOpscopeInteger:
        return {"Scalar", std::to_string(take())};
      case kOpscopeDouble: {
        const std::string real = fmt::format("{}", std::bit_cast<double>(take()));
        return {"Scalar", real.find_first_not_of("-0123456789") == std::string::npos ? real + '.' : real};
      }
      case kOpscopeBoolean:
        return {"Scalar", take() != 0 ? "True" : "False"};
      case kOpscopeScalar:
        return {"Scalar"};
      case kOpscopeScalarList:
        return {"ScalarList", listed(read(count), &Input::value, ", ")};
      case kOpscopeOther:
        break;
    }
    return {};
  }

  std::string_view varints_;
};

}  // namespace

void describe_inputs(std::string_view varints, ArgWriter& args) {
  const std::vector<Input> inputs = InputReader(varints).read(varints.size());
  if (inputs.empty()) return;
  args.json(vocabulary::kValues, listed(inputs, &Input::value, ",", true));
  args.json(vocabulary::kTypes, listed(inputs, &Input::type, ",", true));
  args.json("Input Strides", listed(inputs, &Input::strides));
  args.json(vocabulary::kShapes, listed(inputs, &Input::sizes));
}

}  // namespace opscope::record
