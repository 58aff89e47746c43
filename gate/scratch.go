package gate

// Scratch returns the first of the policy's scratch folders, as it is written.
func (p *Policy) Scratch() string { return p.scratch()[0] }

// ScratchFolders returns all of them.
func (p *Policy) ScratchFolders() []string { return p.scratch() }
