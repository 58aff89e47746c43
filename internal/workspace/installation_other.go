//go:build !unix

package workspace

func checkOwner(string) error { return nil }
