package main

type gateCommands struct{}
