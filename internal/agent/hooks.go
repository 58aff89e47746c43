package agent

import (
	"context"
	"encoding/json"
	"net/http"

	"chiusa/internal/workspace"
)

func hookEndpoints() []Endpoint {
	return []Endpoint{
		{http.MethodPost, define("hooks/conversation", Writes, (*workspace.Agent).StartConversation,
			"Give a runtime's conversation its session. It is clean only if this is the first word on its id and says that it is new.")},
		{http.MethodPost, define("hooks/call", Writes, (*workspace.Agent).CheckHooked,
			"As gate/check, in a conversation's session. A call to one of chiusa's own tools is announced, and runs in that session when it arrives.")},
		{http.MethodGet, define("hooks/setup", ReadOnly, (*workspace.Agent).HookSetup,
			"What a machine needs to know before it uses this key in a hook.")},
	}
}

// callAnnounced runs a model's tool in the session whose hook announced the call.
func callAnnounced(ctx context.Context, a *workspace.Agent, tool Tool, arguments json.RawMessage) (any, error) {
	a, err := a.Arrive(ctx, tool.Name, arguments)
	if err != nil {
		return nil, err
	}
	return tool.Call(ctx, a, arguments)
}
