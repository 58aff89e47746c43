package agent

func filingTools() []Tool { return nil }

func gateEndpoints() []Endpoint { return nil }
