# shellcheck shell=bash
# Sourced by the other scripts: the Debian packages that each needs, and how to get them.

# shellcheck disable=SC2034
{
    libraries=(libc6-dev libevent-dev libssl-dev libjansson-dev libsqlite3-dev libpcre2-dev
        liblua5.4-dev uthash-dev libarchive-dev zlib1g-dev libhwloc-dev libpam0g-dev)
    build_packages=(build-essential cmake ninja-build pkg-config "${libraries[@]}" libpq-dev
        libpmix-dev libcurl4-openssl-dev libcjose-dev)
    test_packages=(libcmocka-dev python3-pytest python3-pytest-xdist python3-jsonschema iproute2
        strace pocl-opencl-icd ocl-icd-libopencl1 python3-websocket openssl groff-base zsh
        postgresql curl python3-jwt python3-cryptography tzdata)
    # For the tests that need root, and for those of --full.
    root_test_packages=(openssh-server openssh-client podman runc uidmap catatonit busybox-static
        docker-registry chromium fonts-dejavu-core libfaketime rsync
        slirp4netns libpam-oath oathtool)
    full_test_packages=(qemu-system-x86 cpio crun nginx-light jupyter-notebook debootstrap qemu-user
        squashfs-tools wine wine64 libnss3-tools time environment-modules firefox-esr
        prometheus tigervnc-standalone-server novnc xauth xterm openbox x11-utils
        xrootd-server xrootd-client fonts-noto-cjk default-jdk-headless)
    windows_packages=(gcc-mingw-w64-x86-64-win32 libz-mingw-w64-dev dpkg-dev)
    lint_packages=(clang-format clang-tidy shellcheck)
    picture_packages=(pngquant)
}

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        sudo "$@"
    fi
}

# Once for each script.
update_package_lists() {
    [[ -n ${lists_updated-} ]] || as_root apt-get update -qq || return
    lists_updated=yes
}

# install_packages NAME...
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu. If the build fails, install what matches: $*" >&2
        return
    fi
    local name missing=()
    for name; do
        is_installed "$name" || missing+=("$name")
    done
    ((${#missing[@]})) || return 0
    echo "Installing: ${missing[*]}" >&2
    update_package_lists || return
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=600 \
        "${missing[@]}" >/dev/null
}

# version_of PACKAGE COMMAND... prints the version that COMMAND reports, or else the one that apt
# would install. Elsewhere it prints nothing, and leaves it to CMake to name what is not installed.
version_of() {
    local number='[0-9]+(\.[0-9]+)+'
    if [[ $("${@:2}" 2>/dev/null) =~ $number ]] ||
        [[ $(LC_ALL=C apt-cache policy "$1" 2>/dev/null | grep Candidate:) =~ $number ]]; then
        echo "${BASH_REMATCH[0]}"
    fi
}

# name_if_older NAME LEAST VERSION
name_if_older() {
    [[ -z $3 ]] || printf '%s\n' "$2" "$3" | sort -VC || printf '%s, ' "$1 $2 (it has $3)"
}

# Whatever has these two is also new enough in all else.
refuse_old_system() {
    local lacking
    if command -v apt-get >/dev/null && ! { is_installed cmake && is_installed libssl-dev; }; then
        update_package_lists
    fi
    lacking=$(
        name_if_older OpenSSL 3.0 "$(version_of libssl-dev pkg-config --modversion openssl)"
        name_if_older CMake 3.20 "$(version_of cmake cmake --version)"
    )
    [[ -n $lacking ]] || return 0
    echo "This system is too old to build berth, which needs ${lacking}so unpack" \
        "berth-VERSION-linux-x86_64.tar.gz here instead;" \
        "scripts/package makes it on a newer one." >&2
    return 1
}

# install_build_packages [MORE...]
# shellcheck disable=SC2120
install_build_packages() {
    refuse_old_system
    install_packages "${build_packages[@]}" "$@"
}

# fetch_portal_packages production|development. The marker says which of the two was fetched, and
# when. Any npm from version 6 will do, since none of the packages' own scripts is run.
fetch_portal_packages() {
    local marker=portal/node_modules/.fetched
    if [[ $marker -nt portal/package-lock.json && $(<"$marker") == @(development|"$1") ]]; then
        return
    fi
    echo "Fetching the portal's packages with npm" >&2
    mkdir -p build
    {
        { command -v npm || install_packages npm; } &&
            (cd portal && NODE_ENV=$1 npm ci --ignore-scripts --no-audit --no-fund --loglevel=error)
    } &>build/npm.log && echo "$1" >"$marker" && return
    echo "The portal is left out, since npm is missing or failed (build/npm.log says why):" \
        "install any npm from version 6, and run this again." >&2
    return 1
}

# install_from_conda FOLDER PACKAGE...
# If it cannot install them, the tests that need them say so and are skipped.
install_from_conda() {
    local folder=$1 marker=$1/.installed verb=create
    shift
    if ! command -v micromamba >/dev/null || grep -qsxF -- "$*" "$marker"; then
        return
    fi
    echo "Installing from conda-forge in $folder: $*" >&2
    [[ -d $folder/conda-meta ]] && verb=install
    micromamba "$verb" -q -y -p "$folder" -c conda-forge "$@" >/dev/null || return 0
    echo "$*" >>"$marker"
}

# Builds the Windows node for the tests.
# If what it needs cannot be fetched, it says so and leaves nothing.
build_for_windows() {
    local status=0
    scripts/cross windows -DBERTH_WERROR=ON -DBERTH_TESTS=ON >/dev/null || status=$?
    ((status == 0)) || rm -f build/berth-node.exe
    ((status == 75)) || return "$status"
    echo "The Windows node is skipped: its compiler or its libraries cannot be fetched" >&2
}

# build_into FOLDER CMAKE-OPTION... prints only what went wrong.
build_into() {
    local folder=$1 log
    shift
    log=$(cmake -S . -B "$folder" -G Ninja "$@" 2>&1 && cmake --build "$folder" 2>&1) && return
    grep -v '^\[[0-9]*/[0-9]*\] ' <<<"$log" >&2
    return 1
}
