package agent

func draftTools() []Tool { return nil }
