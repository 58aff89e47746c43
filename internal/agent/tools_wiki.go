package agent

func wikiTools() []Tool { return nil }
