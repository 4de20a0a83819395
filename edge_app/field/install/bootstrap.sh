#!/bin/sh
# Installs or updates SafeGap from this kit, with no network:
#     sudo sh install UNIT [--dry-run] [--root DIR] [other options of `safegap install`]
set -eu
umask 022
trap '' HUP # A dropped SSH link must not stop it half-way.
trap 'exit 130' INT TERM

fail() {
    echo "safegap: $1" >&2
    exit 1
}

kit=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
case ${1:--} in
    -h | --help) sed -n '2,3s/^# //p' "$0" && exit ;;
    -*) ;;
    *) set -- --unit "$@" ;;
esac

root='' unit='' passing='' previous=''
for argument; do
    case $previous=$argument in
        --root=*) root=$argument ;;
        --unit=*) unit=$argument ;;
        *=--root=*) root=${argument#*=} ;;
        *=--dry-run | *=--undo) passing=yes ;;
    esac
    previous=$argument
done

[ -n "$passing" ] || [ "$(id -u)" = 0 ] || fail "this needs root; run it with sudo"
[ -d "$root/" ] || fail "$root is not a folder; give --root the mounted card"
[ -z "$unit" ] || [ -f "$kit/units/$unit/config.toml" ] ||
    fail "the kit has no unit $unit; name one of the folders in $kit/units"
[ -f "$kit/bundle/manifest.json" ] ||
    fail "the kit has no bundle; run \`safegap fleet bundle\` at the desk"

# Only the system's own Python can import the GPIO package that apt installs.
python=/usr/bin/python3
name=$("$python" -I - "$kit/bundle" <<'PYTHON'
import hashlib, json, pathlib, re, sys

if sys.version_info[:2] not in ((3, 11), (3, 13)):
    sys.exit("safegap: this Python is neither 3.11 nor 3.13; flash Pi OS Bookworm or Trixie")
bundle = pathlib.Path(sys.argv[1])
path = bundle / "manifest.json"
try:
    manifest = json.loads(path.read_bytes())
    if manifest["format_version"] != 1 or not re.fullmatch(r"\w[\w.+-]*", manifest["name"]):
        raise ValueError
    for name, sha256 in manifest["files"].items():
        path = bundle / name
        if hashlib.sha256(path.read_bytes()).hexdigest() != sha256:
            raise ValueError
except (OSError, ValueError, LookupError, TypeError):
    sys.exit(f"safegap: {path} is missing or damaged; run `safegap fleet bundle` again")
print(manifest["name"])
PYTHON
)

unpack() {
    echo "Unpacking SafeGap $name" >&2
    rm -rf "$release"
    # Pi OS Lite may lack ensurepip, so pip runs from its own wheel.
    "$python" -I -m venv --without-pip --system-site-packages "$release" || return
    for pip in "$kit"/bundle/wheels/pip-*.whl; do :; done
    PIP_CONFIG_FILE=/dev/null "$release/bin/python" -I "$pip/pip" --isolated install --quiet \
        --disable-pip-version-check --no-cache-dir --no-warn-conflicts --no-warn-script-location \
        --no-index --find-links "$kit/bundle/wheels" --only-binary :all: --ignore-installed \
        --no-deps --require-hashes --requirement "$kit/bundle/requirements.txt" >&2 || return
    # The mark comes last, so that what a power cut leaves is never taken for a release.
    sync -f "$release" && echo "$name" >"$release/unpacked" && sync -f "$release"
}

release=$root/opt/safegap/releases/$name
if [ ! -s "$release/unpacked" ]; then
    if [ -n "$passing" ]; then
        scratch=$(mktemp -d)
        trap 'rm -rf "$scratch"' EXIT
        release=$scratch/$name
    else
        if [ -z "$root" ] && [ ! -w / ]; then
            mount -o remount,rw /
            trap 'mount -o remount,ro /' EXIT
        fi
        mkdir -p "$root/opt/safegap/releases"
        exec 9<"$root/opt/safegap"
        flock -n 9 || fail "another install is running; wait for it"
    fi
    unpack || {
        rm -rf "$release"
        fail "the bundle cannot be unpacked on this $(uname -m) system; see the lines above, \
and check the free space and that Pi OS is the 64-bit one"
    }
    exec 9<&-
fi

"$release/bin/python" -I -m edge_app install --kit "$kit" "$@"
