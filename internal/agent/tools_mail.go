package agent

func mailTools() []Tool { return nil }
