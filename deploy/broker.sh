#!/bin/sh
# Set up a Mosquitto broker with persistence, TLS, passwords and an access list.
#
#   broker.sh setup HOST...      HOST is each name or address by which clients will reach it
#   broker.sh login ROLE NAME    prints the password; run again, it replaces the password and the role
#
#   monitor    may send readings under dga/NAME/
#   gateway    may send readings under dga/
#   viewer     may read all that agents publish
#   operator   may also send commands
#   site       is the bridge of the site NAME, at a control centre
#
# With DESTDIR set, the files go under that folder and the system is left alone.
set -eu
umask 077

here=$(cd "$(dirname "$0")" && pwd)
root=${DESTDIR:-}
private=$root/etc/mosquitto/dgawatch

fail() {
    echo "broker.sh: $1" >&2
    exit 2
}

# Prints a new password for the user $1, after storing its hash.
new_password() {
    password=$(openssl rand -hex 16)
    # Through a file, since every user can read a command line.
    printf '%s:%s\n' "$1" "$password" >"$private/passwords.new"
    mosquitto_passwd -U "$private/passwords.new"
    awk -F: -v name="$1" '$1 != name ""' "$private/passwords" >>"$private/passwords.new"
    cat "$private/passwords.new" >"$private/passwords"
    rm "$private/passwords.new"
    echo "$password"
}

setup() {
    [ ! -e "$private/passwords" ] || fail "$private is set up already, and was left as it is"
    names=DNS:localhost,IP:127.0.0.1
    for host; do
        case $host in
        "" | *[!A-Za-z0-9.:-]*) fail "$host is not a host name or an address" ;;
        *:*) names=$names,IP:$host ;;
        *[!0-9.]*) names=$names,DNS:$host ;;
        *) names=$names,IP:$host ;;
        esac
    done
    install -d -m 755 "$root/etc/mosquitto/conf.d" "$root/etc/dgawatch" "$private"
    # It signs itself, so there is no authority's key to guard: clients are given this certificate to trust.
    said=$(openssl req -x509 -newkey rsa:3072 -nodes -days 7300 -subj "/CN=$1" -addext "subjectAltName=$names" \
        -addext keyUsage=digitalSignature,keyEncipherment,keyCertSign \
        -keyout "$private/broker.key" -out "$private/broker.crt" 2>&1) || fail "$said"
    chmod 644 "$private/broker.crt"
    install -m 644 "$here/mosquitto/dgawatch.conf" "$root/etc/mosquitto/conf.d/dgawatch.conf"
    install -m 600 "$here/mosquitto/acl" "$private/acl"
    : >"$private/passwords"
    new_password dgawatch >"$root/etc/dgawatch/mqtt.password"
    chmod 640 "$root/etc/dgawatch/mqtt.password"
    if [ -z "$root" ]; then
        chown mosquitto "$private"/*
        if getent group dgawatch >/dev/null; then chgrp dgawatch /etc/dgawatch/mqtt.password; fi
        systemctl restart mosquitto
    fi
    echo "The broker takes TLS on port 8883. Its clients must trust $private/broker.crt."
}

login() {
    [ -e "$private/passwords" ] || fail "run broker.sh setup first"
    case $2 in
    dgawatch | dgawatch-*) fail "names that start with dgawatch are the agent's" ;;
    "" | *[!A-Za-z0-9._-]*) fail "a name may hold only letters, digits and . _ -" ;;
    esac
    case $1 in
    monitor) rules="topic write dga/$2/#" ;;
    gateway) rules="topic write dga/#" ;;
    viewer) rules="topic read dgawatch/#" ;;
    operator) rules=$(printf 'topic read dgawatch/#\ntopic write dgawatch/+/command') ;;
    site) rules=$(printf 'topic write dgawatch/%s/#\ntopic read dgawatch/%s/command' "$2" "$2") ;;
    *) fail "the roles are monitor, gateway, viewer, operator and site" ;;
    esac
    others=$(awk -v name="$2" '$1 == "user" { own = ($2 == name "") } !own' "$private/acl")
    printf '%s\n\nuser %s\n%s\n' "$others" "$2" "$rules" >"$private/acl"
    new_password "$2"
    [ -n "$root" ] || systemctl reload mosquitto
}

[ -n "$root" ] || [ "$(id -u)" = 0 ] || fail "run it as root"
command -v mosquitto_passwd >/dev/null || fail "install Mosquitto first"
case "${1:-} $#" in
"setup 1") fail "give the names or addresses by which clients will reach this broker" ;;
"setup "*) shift && setup "$@" ;;
"login 3") login "$2" "$3" ;;
*) fail "usage: broker.sh setup HOST... | broker.sh login ROLE NAME" ;;
esac
