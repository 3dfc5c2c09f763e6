#!/usr/bin/env bash
# Builds the C library, and installs it with its headers and its pkg-config file.
set -euo pipefail

if (($# == 0)) || [[ $1 == -* ]]; then
    echo "usage: $0 PREFIX [options of cargo build, such as --release --features debug]" >&2
    exit 2
fi
prefix=$1
shift
here=$(dirname "$0")

# Only cargo knows where the libraries are, whatever the profile, the target and the build folder.
libraries=$(cargo build --manifest-path "$here/Cargo.toml" --message-format json-render-diagnostics "$@" |
    grep -oE '"[^"]*/libtickscope_c\.(a|so|dylib)"' | tr -d '"')

install -d "$prefix/include" "$prefix/lib/pkgconfig"
install -m 644 "$here"/include/tickscope.{h,hpp} "$prefix/include"
install -m 644 "$here/tickscope.pc" "$prefix/lib/pkgconfig"
while read -r library; do
    install -m 644 "$library" "$prefix/lib"
done <<<"$libraries"
echo "Installed. For pkg-config, add $prefix/lib/pkgconfig to PKG_CONFIG_PATH."
