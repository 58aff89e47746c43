//go:build race

package sandbox

// shadowFactor makes room for the race detector's shadow memory.
const shadowFactor = 8
