package agent

func boardTools() []Tool { return nil }
