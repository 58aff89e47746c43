package sandbox

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

func (f *filter) addLegacyCalls() {}

func legacyChanges() map[uint32]change { return nil }
