package main

type wikiCommands struct{}
