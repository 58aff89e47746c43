// Package deploy holds the files with which chiusa is installed and released,
// and their tests.
package deploy
