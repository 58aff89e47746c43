package agent

func hookEndpoints() []Endpoint { return nil }
