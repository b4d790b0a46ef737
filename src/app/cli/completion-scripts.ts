// Shell completion, written from the commands' own definitions.
import type { Command } from 'commander';

/** What an argument names, where the workspace knows the choices. */
export const NAMED = ['jobs', 'actions'] as const;

const ACTION_VERBS = ['approve', 'deny', 'undo'];

function* walk(command: Command, path: string): Generator<[string, Command]> {
  yield [path, command];
  for (const child of command.commands) yield* walk(child, `${path} ${child.name()}`);
}

function caseFor([path, command]: [string, Command]): string {
  const [argument] = command.registeredArguments;
  const named = ACTION_VERBS.includes(command.name())
    ? 'actions'
    : /^(job|loop)\b/.test(argument?.name() ?? '')
      ? 'jobs'
      : '';
  const visible = command.createHelp().visibleCommands(command);
  const words = [
    ...command.commands.filter((child) => visible.includes(child)).map((child) => child.name()),
    ...(argument?.argChoices ?? []),
  ];
  const flags = command
    .createHelp()
    .visibleOptions(command)
    .flatMap(({ long }) => long ?? []);
  const valued = command.options.flatMap(({ long, required }) => (required && long) || []);
  return `    '${path}') subs='${words.join(' ')}' flags='${flags.join(' ')}' valued='${valued.join(' ')}' named=${named} ;;`;
}

/** One function serves both shells. It prints the choices for the last of its words, or fails to ask for file names. */
const chooser = (program: Command): string => `_loopkeeper_describe() {
  case $1 in
${[...walk(program, program.name())].map(caseFor).join('\n')}
    *) return 1 ;;
  esac
}

_loopkeeper_choices() {
  local at=loopkeeper subs flags valued named previous= home=
  _loopkeeper_describe "$at \${1##*/}" && at="$at \${1##*/}" || _loopkeeper_describe "$at"
  shift
  while [ $# -gt 1 ]; do
    [ "$1" = -- ] && return 1
    [ "$previous" = --home ] && home=$1
    _loopkeeper_describe "$at $1" && at="$at $1"
    previous=$1
    shift
  done
  case " $valued " in *" \${previous:-none} "*) return 1 ;; esac
  case $1 in
    -*) echo "$flags" ;;
    *) if [ -n "$named" ]; then LOOPKEEPER_HOME=\${home:-$LOOPKEEPER_HOME} loopkeeper completion --list "$named" 2> /dev/null
       else [ -n "$subs" ] && echo "$subs"; fi ;;
  esac
}`;

export const SCRIPTS = {
  bash: (program: Command, binaries: string): string => `${chooser(program)}

_loopkeeper() {
  local choices
  COMPREPLY=()
  choices=$(_loopkeeper_choices "\${COMP_WORDS[@]:0:COMP_CWORD+1}") || return 0
  COMPREPLY=($(compgen -W "$choices" -- "\${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _loopkeeper ${binaries}`,

  zsh: (program: Command, binaries: string): string => `${chooser(program)}

_loopkeeper() {
  local choices
  if compset -P '--[a-z-]##='; then _files
  elif choices=$(_loopkeeper_choices "\${(@)words[1,CURRENT]}"); then compadd -- \${=choices}; else _files; fi
}
compdef _loopkeeper ${binaries}`,
};
