package workspace

type peopleState struct{}
