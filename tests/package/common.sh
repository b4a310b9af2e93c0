# Shared by the scripts in this folder, which source it.

set -euo pipefail

tests=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset LAMINA_PLUGIN_PATH LD_LIBRARY_PATH

fail() {
  echo "Failed: $1" >&2
  exit 1
}

# expect FILE PATTERN
expect() {
  grep -qE -- "${2//+/\\+}" "$1" || fail "no \"$2\" in: $(cat "$1")"
}

# score NAME COMMAND... prints a number from a lamina command's JSON.
score() {
  lamina "${@:2}" --json --quiet | sed -E "s/.*\"$1\":([^,}]*).*/\1/"
}

# expect_score NAME COMPARISON COMMAND... checks it, as in: top1 '> 0.9' eval MODEL
expect_score() {
  local score
  score=$(score "$1" "${@:3}")
  echo "lamina ${*:3}: $1 $score"
  awk -v score="$score" "BEGIN { exit !(score == score + 0 && score $2) }" || fail "$1 is not $2"
}

# follow PAGE does what a page of the manual says, in order. The fence of a block says what it is: `file=NAME` and
# `append=NAME` are written, `run` is run, and `from=NAME` must be a part of that file.
follow() {
  local line role='' block=''
  while IFS= read -r -u 3 line; do
    if [[ -z $role && $line =~ ^\`\`\`[a-z]+\ (.+) ]]; then
      role=${BASH_REMATCH[1]} block=''
    elif [[ -n $role && $line == '```' ]]; then
      case $role in
        file=*) printf %s "$block" >"${role#*=}" ;;
        append=*) printf %s "$block" >>"${role#*=}" ;;
        from=*) [[ $(<"${role#*=}") == *"$block"* ]] || fail "${role#*=} does not hold: $block" ;;
        run) printf '$ %s' "$block" && eval "$block" ;;
        *) fail "$1 has a block with the unknown role $role" ;;
      esac
      role=''
    else
      block+=$line$'\n'
    fi
  done 3<"$1"
}

# check_embedding PROGRAMS runs the two programs of the manual, and compares them with `lamina predict`.
check_embedding() {
  lamina train configs/models/lenet.yaml 'data.train={type: synthetic, samples: 200}' \
    'train={epochs: 1, batch: 20, optimizer: {type: adam, lr: 0.01}}' --out lenet --quiet
  lamina export lenet/best.safetensors lenet.onnx
  # A BMP file of one orange pixel.
  printf 'BM:\0\0\0\0\0\0\0006\0\0\0(\0\0\0\1\0\0\0\1\0\0\0\1\0\30\0\0\0\0\0\4\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\200\377\0' >dot.bmp
  local model
  for model in lenet/best.safetensors lenet.onnx; do
    "$1/classify" "$model" dot.bmp | cut -d' ' -f1 >embedded.txt
    lamina predict "$model" dot.bmp --json | grep -oP '"name":"\K[^"]*' | diff - embedded.txt
  done
  ! "$1/classify" lenet.onnx absent.bmp 2>error.txt || fail "a missing picture is no error"
  expect error.txt '^absent.bmp: '
  "$1/camera" lenet/best.safetensors >camera.txt
  expect camera.txt '^frame 99: '
}
