package web

// Playground runs a message that a visitor of the demo wrote.
type Playground interface{}
