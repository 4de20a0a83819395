#!/bin/sh
# Boots systemd as process 1 of new namespaces, on a root in RAM that is filled from $1/card.
# All that it sees of this machine is read-only, but for the test's own terminals and $1/shared.
set -eu
folder=$1 code=$2 packages=$3
root=$folder/root
borrow() { mkdir -p "$2" && mount --bind "$1" "$2" && mount -o remount,bind,ro "$2"; }

mkdir -p "$root"
mount -t tmpfs -o mode=755 card "$root"
cp -a "$folder/card/." "$root"
cd "$root"
mkdir -p proc sys/fs/cgroup dev run tmp var/tmp var/lib/safegap var/lib/safegap-fleet home root old
mkdir -p local empty mnt
for name in bin sbin lib lib64; do ln -s "usr/$name" "$name"; done
borrow /usr usr
mount --bind local usr/local
# None of this machine's own services may start.
borrow stock-units usr/lib/systemd/system
borrow empty usr/lib/systemd/system-generators
borrow "$code" srv/code
borrow "$packages" srv/packages
mount --bind "$folder/shared" mnt
for place in run tmp var/tmp dev var/lib/safegap var/lib/safegap-fleet; do
    mount -t tmpfs -o mode=755 data "$place"
done
chmod 1777 tmp var/tmp
for device in null zero full random urandom tty; do cp -a "/dev/$device" dev; done
mkdir dev/pts dev/shm
mount --bind /dev/pts dev/pts
ln -s pts/ptmx dev/ptmx
mount -t proc proc proc
borrow proc/sys proc/sys
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
pivot_root . old
umount --lazy /old
exec env -i container=test setpriv --bounding-set -sys_boot,-sys_time,-sys_module,-sys_rawio \
    /usr/lib/systemd/systemd --log-target=journal
