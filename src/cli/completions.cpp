#include "cli/verbs.h"

namespace opscope::cli {
namespace {

/// It asks --help, so it cannot fall behind the program.
constexpr const char* kBashCompletion = R"sh(_opscope() {
  local word=${COMP_WORDS[COMP_CWORD]} last=${COMP_WORDS[COMP_CWORD-1]} help words
  if ((COMP_CWORD == 1)); then
    words=$(opscope --help | sed -n 's/^  \([a-z][a-z-]*\)  .*/\1/p')
  else
    help=$(opscope "${COMP_WORDS[1]}" --help 2>/dev/null | grep '^  -')
    if [[ $word == -* ]]; then
      words=$(grep -o -e '--[a-z][a-z-]*' <<<"$(cut -d' ' -f3 <<<"$help")")
    elif [[ $last == -* ]]; then
      words=$(grep -e "[ ,]${last}[ ,]" <<<"$help" | cut -d' ' -f4 | grep '[|,]' | tr '|,{}:' ' ')
    fi
  fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -o default -F _opscope opscope
)sh";

constexpr const char* kBashInZsh = R"sh((($+functions[compdef])) || { autoload -U compinit && compinit -i; }
autoload -U +X bashcompinit && bashcompinit
)sh";

}  // namespace

void add_completions(CLI::App& app) {
  CLI::App* verb =
      app.add_subcommand("completions", "Print a script that completes opscope's commands in a shell");
  verb->group("Other commands");
  verb->footer("Example: source <(opscope completions bash)");
  const CLI::Option* shell =
      verb->add_option("shell")->required()->check(CLI::IsMember({"bash", "zsh"}))->type_name("");
  verb->callback([shell] {
    if (shell->as<std::string>() == "zsh") std::fputs(kBashInZsh, stdout);
    std::fputs(kBashCompletion, stdout);
  });
}

}  // namespace opscope::cli
