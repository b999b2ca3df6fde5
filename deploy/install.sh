#!/bin/sh
# Install or upgrade dgawatch from the wheels beside this script, with no network.
#
#   install.sh [options for dgawatch init]      such as: --site north --timezone Europe/London
#
# An upgrade keeps the site file and the history. With DESTDIR set, the files go under that folder
# and the system is left alone.
set -eu
umask 022

bundle=$(cd "$(dirname "$0")" && pwd)
python=${PYTHON:-python3}
root=${DESTDIR:-}
home=$root/opt/dgawatch
etc=$root/etc/dgawatch

fail() {
    echo "install.sh: $1" >&2
    exit 2
}

[ -n "$root" ] || [ "$(id -u)" = 0 ] || fail "run it as root"
"$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || fail "it needs Python 3.11 or later; set PYTHON"
[ -f "$bundle/SHA256SUMS" ] || fail "there are no wheels here; make a bundle with bundle.sh"
(cd "$bundle" && sha256sum --check --quiet SHA256SUMS) || fail "the bundle is damaged; copy it again"

# Each release has its own folder, so that a failed upgrade leaves the running one whole.
mkdir -p "$home" "$etc"
release=$(mktemp -d "$home/release-XXXXXX")
trap 'rm -rf "$release"' EXIT
chmod 755 "$release"
"$python" -m venv --without-pip "$release"
PIP_CONFIG_FILE=/dev/null "$release/bin/python" "$(ls "$bundle"/wheels/pip-*.whl)/pip" --isolated install --quiet \
    --disable-pip-version-check --no-cache-dir --no-index --find-links "$bundle/wheels" 'dgawatch[demo,modbus]' pip
"$release/bin/dgawatch" --help >/dev/null

if [ ! -e "$etc/site.toml" ]; then
    if [ -e "$etc/mqtt.password" ]; then
        set -- --password-file mqtt.password "$@"
    fi
    "$release/bin/dgawatch" init "$etc/site.toml" --data-dir "$root/var/lib/dgawatch" "$@" >/dev/null
fi

trap - EXIT
previous=$(readlink "$home/current" || true)
ln -sfn "$(basename "$release")" "$home/current"
for old in "$home"/release-*; do
    [ "$old" = "$release" ] || [ "$old" = "$home/$previous" ] || rm -rf "$old"
done

install -D -m 644 "$bundle/dgawatch.service" "$root/etc/systemd/system/dgawatch.service"
install -D -m 755 /dev/stdin "$root/usr/local/bin/dgawatch" <<WRAPPER
#!/bin/sh
export DGAWATCH_CONFIG="\${DGAWATCH_CONFIG:-$etc/site.toml}"
# Files that root made in the data folder would lock the agent out.
[ "\$(id -u)" != 0 ] || [ -n "$root" ] || exec runuser -u dgawatch -- "$home/current/bin/dgawatch" "\$@"
exec "$home/current/bin/dgawatch" "\$@"
WRAPPER

if [ -z "$root" ]; then
    id dgawatch >/dev/null 2>&1 || useradd --system --user-group --home-dir /var/lib/dgawatch --shell /bin/false dgawatch
    install -d -o dgawatch -g dgawatch -m 750 /var/lib/dgawatch
    chgrp -R dgawatch "$etc"
    chmod 2750 "$etc"
    systemctl daemon-reload
    systemctl enable --quiet dgawatch
    systemctl restart dgawatch
fi
echo "Installed. List the transformers in $etc/site.toml, then run: dgawatch check"
