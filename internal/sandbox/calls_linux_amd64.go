package sandbox

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// addLegacyCalls covers the old calls that arm64 never had.
func (f *filter) addLegacyCalls() {
	f.refuseTruncatingRead(unix.SYS_OPEN, 1)
	f.on(fail(unix.EPERM), unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT)
}

func legacyChanges() map[uint32]change {
	return map[uint32]change{
		unix.SYS_CHMOD:  {fd: none, path: 0, flags: none, apply: changeMode},
		unix.SYS_CHOWN:  {fd: none, path: 0, flags: none, apply: changeOwner},
		unix.SYS_LCHOWN: {fd: none, path: 0, flags: none, noFollow: true, apply: changeOwner},
	}
}
