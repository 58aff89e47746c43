package mailin

import "golang.org/x/sys/windows"

// FreeSpace returns the bytes that can still be written on the disk of dir.
func FreeSpace(dir string) (free uint64, err error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	}
	return free, err
}
