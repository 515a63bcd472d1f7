# PID 1 of a test host, until it is systemd's turn.
# usage: boot.sh plain|systemd [SECOND-ADDRESS]
set -eu
exec >>/var/log/boot.log 2>&1
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

if [ ! -e /etc/rig/installed ]; then
  rm -rf /etc/ssh/ssh_host_* /etc/sudoers.d/* /usr/local/bin/stockman*
  # Without PAM, sshd takes the usual "!" for a locked account.
  usermod --password '*' root
  useradd --create-home --no-log-init --password '*' --shell /bin/sh operator-1
  echo 'operator-1 ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/rig
  chmod 440 /etc/sudoers.d/rig

  # The kernel is shared. So systemd starts only what is named here, and what
  # would change the kernel cannot be started even on request.
  rm -rf /etc/systemd/system /usr/lib/systemd/system/*.wants /usr/lib/systemd/system-generators /etc/systemd/system-generators
  mkdir -p /etc/systemd/system/multi-user.target.wants
  cd /etc/systemd/system
  for unit in systemd-journald.service dbus.service ssh.service; do
    ln -s "/lib/systemd/system/$unit" multi-user.target.wants/
  done
  for unit in systemd-sysctl systemd-binfmt systemd-modules-load modprobe@ kmod-static-nodes systemd-timesyncd systemd-timedated \
    systemd-udevd systemd-udev-trigger systemd-pstore systemd-random-seed systemd-remount-fs systemd-logind systemd-oomd \
    systemd-networkd systemd-resolved getty@ serial-getty@ console-getty container-getty@; do
    ln -s /dev/null "$unit.service"
  done
  ln -s /dev/null systemd-journald-audit.socket
  ln -s /dev/null proc-sys-fs-binfmt_misc.automount
  printf '[Journal]\nStorage=volatile\nAudit=no\nReadKMsg=no\n' >/etc/systemd/journald.conf
  cd /
  touch /etc/rig/installed
fi
chmod 644 /etc/rig/authorized_keys
[ $# -lt 2 ] || ip address add "$2" dev eth0

if [ "$1" = systemd ]; then
  if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
    # On cgroup v2, systemd takes any other cgroup that it starts in for the root.
    mkdir /sys/fs/cgroup/init.scope
    echo 1 >/sys/fs/cgroup/init.scope/cgroup.procs
  fi
  # PID 1's own writes, such as fs.file-max, meet a read-only /proc/sys.
  container=other exec setpriv --bounding-set=-sys_module,-sys_time,-audit_control /lib/systemd/systemd --unit=multi-user.target
fi

mkdir /run/sshd
/usr/sbin/sshd -E /var/log/sshd.log
# A shell that waits reaps orphans.
sleep infinity &
wait
