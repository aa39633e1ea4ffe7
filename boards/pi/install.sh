#!/bin/sh
# Installs or updates edgeaad from the bundle that holds this file, with no network or compiler.
#
#   install.sh PROFILE      on a running Pi: zero2w, pi3, pi4 or pi5
#   install.sh --at-boot    from cloud-init, on a card that `edgeaad provision` has prepared
#
# A release is put in use only once it is whole, so a failure or a power cut leaves the old one.
set -eu
umask 022
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
cd "$(dirname "$0")"

BOOT=/boot/firmware
PREFIX=/opt/edgeaad

fail() {
    echo "edgeaad: error: $*" >&2
    exit 2
}

check_system() {
    [ "$(dpkg --print-architecture)" = arm64 ] ||
        fail "this is not a 64-bit ARM system: use Raspberry Pi OS (64-bit)"
    python=$(cat PYTHON)
    [ -x "/usr/bin/$python" ] ||
        fail "the bundle is for $python, which is not here: use the Trixie release of Raspberry Pi OS"
    [ "$(id -u)" = 0 ] || fail "installing takes root: run this with sudo"
    sha256sum --check --strict --quiet SHA256SUMS || fail "the bundle is damaged: copy it again"
}

# A package that is there already stays, for it may be newer or Raspberry Pi's own build.
install_libraries() {
    set --
    for deb in debs/*.deb; do
        name=$(basename "$deb" .deb)
        state=$(dpkg-query -Wf '${db:Status-Status}' "$name:arm64" "$name:all" 2>/dev/null || true)
        [ "$state" = installed ] || set -- "$@" "$deb"
    done
    [ $# = 0 ] || dpkg --install "$@"
    ldconfig # even with nothing new, in case a power cut came before dpkg's own call
}

install_release() {
    rm -rf "$release"
    "/usr/bin/$python" -m venv --without-pip "$release"
    PYTHONPATH=$(echo wheels/installer-*.whl) "$release/bin/python" -m installer \
        --no-compile-bytecode wheels/*.whl
    # Shows that it works, and leaves the bytecode that the read-only service could not write.
    # PortAudio opens each sound card as it loads, and a stuck one must not hold up the boot.
    timeout 300 "$release/bin/python" -Ic \
        'import edgeaad.commands.run, edgeaad.files.state, sounddevice, soundfile'
}

put_in_use() {
    install -Dm644 system/edgeaad.service /etc/systemd/system/edgeaad.service
    install -Dm644 system/70-edgeaad.rules /etc/udev/rules.d/70-edgeaad.rules
    install -Dm644 system/sysusers.conf /etc/sysusers.d/edgeaad.conf
    install -Dm644 system/hardware-watchdog.conf /etc/systemd/system.conf.d/edgeaad.conf
    systemd-sysusers edgeaad.conf
    sync -f "$release"
    ln -sfn "$release" "$PREFIX/next"
    mv -T "$PREFIX/next" "$PREFIX/current"
    ln -sfn "$PREFIX/current/bin/edgeaad" /usr/local/bin/edgeaad
    systemctl enable edgeaad.service
    sync -f "$PREFIX"
    find "$PREFIX/releases" -mindepth 1 -maxdepth 1 ! -path "$release" -exec rm -rf {} +
}

start() {
    systemctl daemon-reload
    systemctl --no-block restart edgeaad.service
    udevadm control --reload
    udevadm trigger --subsystem-match=tty --subsystem-match=usb-serial
}

prepare_release() {
    check_system
    install_libraries
    [ "$(readlink "$PREFIX/current")" = "$release" ] || install_release
}

# Once for each bundle on the card, so that it does not undo an update made on the running Pi.
at_boot() {
    ! cmp -s SHA256SUMS "$PREFIX/installed-from-card" || return 0
    prepare_release
    put_in_use
    cp SHA256SUMS "$PREFIX/installed-from-card"
    start
}

on_running_pi() {
    prepare_release
    before=$(cat "$BOOT/config.txt" "$BOOT/cmdline.txt")
    "$release/bin/edgeaad" provision --settings-only --profile "$1" "$BOOT"
    put_in_use
    if [ "$before" = "$(cat "$BOOT/config.txt" "$BOOT/cmdline.txt")" ]; then
        start
    else # until then, the UART is Bluetooth's or the console's
        echo "Reboot to finish: sudo reboot"
    fi
}

[ -f SHA256SUMS ] || fail "run the copy in the bundle that \`python tools/pi_bundle.py\` builds"
release=$PREFIX/releases/$(sha256sum SHA256SUMS | cut -c1-12)

case $* in
--at-boot) at_boot ;;
zero2w | pi3 | pi4 | pi5) on_running_pi "$1" ;;
*) fail "say which Pi this is: sudo sh $0 zero2w|pi3|pi4|pi5" ;;
esac
