# shellcheck shell=bash
# What tests/run, tests/chaos/run and .ci/run share. They source it from the repository's root.

# Downloads and logs, kept between runs.
work=$PWD/build-tests
logs=$work/logs
venv=$work/venv
cores=$(nproc)
# Each stage adds a line: passed, failed, skipped. A nested script adds to its caller's too.
tally=$(mktemp)
trap 'cat "$tally" >>"${STELE_OUTER_TALLY:-/dev/null}"; rm -f "$tally"' EXIT
mkdir -p "$logs"

# stage NAME COMMAND...
# Runs the command with its output in a log, which is shown only if it fails. The counts come from
# the closing lines of Check and pytest. A failure that they do not account for counts as one.
stage() {
  local name=$1 log=$logs/$1.log code=0 passed failed skipped TIMEFORMAT='%0R %0U %0S'
  local elapsed user system
  shift
  (time "$@" </dev/null &>"$log") 2>"$log.time" || code=$?
  read -r elapsed user system <"$log.time"
  read -r passed failed skipped < <(count_results "$log")
  if ((code == 0)); then
    failed=0
  else
    ((failed > 0)) || failed=1
    tail -n 300 "$log"
  fi
  echo "$passed $failed $skipped" >>"$tally"
  local outcome=ok
  ((code == 0)) || outcome="FAILED, see $log"
  ((passed == 0)) || outcome+=" ($passed tests)"
  printf '%-15s %4d s %4d s of CPU  %s\n' "$name" "$elapsed" $((user + system)) "$outcome"
  return "$code"
}

count_results() {
  awk '
    /^[0-9]+%: Checks: / { passed += $3 - $5 - $7; failed += $5 + $7 }
    /^[0-9]+ (passed|failed|skipped|errors?).* in [0-9.]+s/ {
      for (i = 1; i < NF; i++) {
        if ($(i + 1) ~ /^passed/) passed += $i
        if ($(i + 1) ~ /^(failed|error)/) failed += $i
        if ($(i + 1) ~ /^skipped/) skipped += $i
      }
    }
    END { print passed + 0, failed + 0, skipped + 0 }' "$1"
}

# Waits for the stages in the background, prints the totals, and fails if any stage did.
finish() {
  wait
  echo "Finished in $SECONDS s."
  awk '
    { passed += $1; failed += $2; skipped += $3 }
    END {
      printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""
      exit failed > 0
    }' "$tally"
}

# Of two that run at once, the second waits for the first.
install_python_packages() (
  exec 9>"$work/venv.lock" && flock 9
  cmp -s tests/requirements.txt "$venv/requirements.txt" && exit
  python3 -m venv --clear "$venv" &&
    "$venv/bin/pip" install --no-compile --disable-pip-version-check -r tests/requirements.txt &&
    cp tests/requirements.txt "$venv/"
)

# configure DIRECTORY SANITIZERS [CMAKE ARGUMENT]...
configure() {
  cmake -S . -B "$1" -G Ninja -DSTELE_TESTS=ON -DSTELE_SANITIZE="$2" "${@:3}"
}

build_with_asan() {
  configure build-asan address,undefined && ninja -C build-asan -k 0 -j "$cores"
}

# run_pytest BUILD WORKERS ARGUMENT...
run_pytest() {
  STELE_BUILD=$1 "$venv/bin/pytest" --quiet --durations 10 --numprocesses "$2" --dist worksteal "${@:3}"
}

run_chaos() {
  stage chaos run_pytest build-asan 2 -rfEP tests/chaos && grep -E '^(directory|rados): ' "$logs/chaos.log"
}
