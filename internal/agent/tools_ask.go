package agent

func askTools() []Tool { return nil }
