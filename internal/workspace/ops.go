package workspace

type opsState struct{}
