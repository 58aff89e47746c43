package main

type dmarcCommands struct{}
