package main

type extractCommands struct{}

// becomeWorker does not return if this process was started as a sandboxed worker.
func becomeWorker() {}
