#!/bin/sh
# with-node.sh -- NODE LAUNCHER [ARGUMENT...]
# Starts a scheduled command with the Node that installed it, or with another once an upgrade has removed that one.

# The pattern by which a line finds this file may match it under several versions of Node.
while [ $# -gt 0 ] && [ "$1" != -- ]; do shift; done
shift
[ -x "$1" ] && [ -f "$2" ] && exec "$@"

# The functions run in subshells, so that no variable of theirs can replace one in the job's environment.

# Other versions in the same place, as nvm, fnm, asdf and Homebrew keep them, the later first; then the usual places.
candidates() (
  folder=$1 rest=
  while [ -n "$folder" ]; do
    name=${folder##*/} folder=${folder%/*}
    case $name in
      *[0-9].[0-9]* | v[0-9]* | node*[0-9]*)
        printf '%s\n' "$folder/${name%%[0-9]*}"*"$rest" | sort -r
        break
        ;;
    esac
    rest=/$name$rest
  done
  printf '%s\n' "$1"
  IFS=:
  set -f
  for folder in $PATH /usr/local/bin /opt/homebrew/bin; do printf '%s\n' "$folder/node"; done | grep '^/'
)

# A loopkeeper that was installed under the old Node went with it. Its successor is at the same place under the new one.
launcher_for() (
  node=$1 old_node=$2 old=$3
  for file in "$old" "${node%/bin/node}${old#"${old_node%/bin/node}"}" "${0%/*}/${old##*/}"; do
    [ -f "$file" ] && break
  done
  printf '%s\n' "$file"
)

# The first that is new enough and, if $3 says so, loads SQLite's binding, which is built for one major version.
first_fit() (
  candidates "$1" | while IFS= read -r node; do
    [ -x "$node" ] && "$node" -e '
      var version = process.versions.node.split(".");
      if (version[0] * 1000 + Number(version[1]) < 20012) process.exit(1);
      if (process.argv[2]) require("module").createRequire(process.argv[1])("better-sqlite3")(":memory:");
    ' "$(launcher_for "$node" "$1" "$2")" "$3" </dev/null >/dev/null 2>&1 && printf '%s\n' "$node" && break
  done | grep .
)

# A job's PATH may hold no folder with sort and grep in it.
set -- "$(PATH=$PATH:/usr/bin:/bin; first_fit "$1" "$2" sqlite || first_fit "$1" "$2" '')" "$@"
if [ -z "$1" ]; then
  echo "loopkeeper did not start: $2 has gone, and no other Node 20.12 or later was found." >&2
  echo 'Install one, then run "loopkeeper crontab --install" or "loopkeeper systemd --install".' >&2
  exit 127
fi

# The job's own programs, such as an agent from npm, were found beside the old Node.
case :$PATH: in *:"${2%/*}":*) PATH=${1%/*}:$PATH ;; esac

loopkeeper_node=$1 loopkeeper_launcher=$(launcher_for "$1" "$2" "$3")
shift 3
exec "$loopkeeper_node" "$loopkeeper_launcher" "$@"
