package main

type agentCommands struct{}

// becomeHook does not return if this process is a hook, which cannot afford the flag parser.
func becomeHook() {}
