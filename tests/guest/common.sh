# What the scripts in this folder share.

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
workspace=$(realpath "$here/../..")
cache=$workspace/target/testbed
PATH=$PATH:/usr/sbin:/sbin

# 125, as with env and timeout, leaves the low statuses to the guest's command.
fail() {
    echo "error: $*" >&2
    exit 125
}

# Names all that is missing at once.
check_packages() {
    local pair missing=()
    for pair in qemu-system-x86_64:qemu-system-x86 gcc:gcc make:make cpio:cpio xz:xz-utils; do
        command -v "${pair%:*}" > /dev/null || missing+=("${pair#*:}")
    done
    [ -e /usr/include/stdio.h ] || missing+=(libc6-dev)
    [ -e /usr/lib/x86_64-linux-gnu/libelf.so.1 ] || missing+=(libelf1)
    # ldd succeeds on the other package's busybox, which needs libraries.
    { [ -x /bin/busybox ] && ! ldd /bin/busybox &> /dev/null; } || missing+=(busybox-static)
    [ ${#missing[@]} = 0 ] || fail "the guest needs Debian packages that are missing; run: apt-get install ${missing[*]}"
}

# cached NAME FUNCTION FILE... prints a folder that FUNCTION has filled. It is made again, whole or
# not at all, when one of the files has changed.
cached() {
    local name=$1 fill=$2 folder lock
    shift 2
    folder=$cache/$name-$(cat "$@" | sha256sum | cut -c -16)
    if [ ! -d "$folder" ]; then
        mkdir -p "$cache"
        exec {lock}> "$cache/$name.lock"
        flock "$lock"
    fi
    if [ ! -d "$folder" ]; then
        rm -rf "${cache:?}/$name"-*
        mkdir -p "$folder.partial/result"
        (cd "$folder.partial"; "$fill") >&2
        mv "$folder.partial/result" "$folder"
        rm -rf "$folder.partial"
    fi
    echo "$folder"
}

# dependencies PACKAGE PREFIX. awk reads the whole list, so that a closed pipe ends no script.
dependencies() {
    { apt-cache depends "$1" 2> /dev/null || true; } |
        awk -v prefix="$2" '$1 == "Depends:" && index($2, prefix) == 1 { print $2 }'
}

# unpack PACKAGE... puts their files under root/, and installs nothing.
unpack() {
    local package
    apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$@" || fail "cannot download $*; run: apt-get update"
    for package in *.deb; do dpkg-deb -x "$package" root; done
}

# make_modules KERNEL FOLDER [VARIABLE=VALUE...], with a folder that ./kernel has printed.
make_modules() {
    local headers=("$1"/usr/src/linux-headers-*-amd64) common=("$1"/usr/src/linux-headers-*-common)
    make -s -j2 -C "${headers[0]}" -f "${common[0]}/Makefile" M="$2" CONFIG_DEBUG_INFO_BTF_MODULES= "${@:3}" modules
}
