// Package llmtest runs a scripted model on loopback, for tests. It speaks both
// of the formats that package llm does.
package llmtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"chiusa/internal/llm"
)

// Call is one question that the server received.
type Call struct {
	Model, Key, System, Prompt string
	// Body is the whole request.
	Body json.RawMessage
}

// Reply is what the server does with a call.
type Reply struct {
	// Text is the model's answer or, with Status, the error's message.
	Text string
	// Status, if not zero, is the HTTP status of a refusal.
	Status int
	// Hang withholds the answer until the client gives up.
	Hang bool
	// Truncated reports the answer as cut short.
	Truncated bool
}

// Script decides the reply to each call.
type Script func(Call) Reply

// Say answers every call with text.
func Say(text string) Script { return func(Call) Reply { return Reply{Text: text} } }

// Server is a scripted model.
type Server struct {
	// URL is the API's base.
	URL string

	script Script
	mu     sync.Mutex
	calls  []Call
}

// Start runs a server until the test ends.
func Start(t testing.TB, script Script) *Server {
	s := &Server{script: script}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL + "/v1"
	return s
}

// Config returns a configuration that reaches the server in OpenAI's format.
func (s *Server) Config() llm.Config {
	return llm.Config{API: llm.OpenAI, URL: s.URL, Model: "scripted"}
}

// Client returns a client of the server.
func (s *Server) Client(t testing.TB) *llm.Client {
	t.Helper()
	client, err := llm.New(s.Config())
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// Calls returns the calls received so far.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	anthropic := r.URL.Path == "/v1/messages"
	if !anthropic && r.URL.Path != "/v1/chat/completions" {
		http.NotFound(w, r)
		return
	}
	call, err := readCall(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	s.calls = append(s.calls, call)
	s.mu.Unlock()

	reply := s.script(call)
	text, _ := json.Marshal(reply.Text) // a string always encodes
	finish, stop := "stop", "end_turn"
	if reply.Truncated {
		finish, stop = "length", "max_tokens"
	}
	w.Header().Set("Content-Type", "application/json")
	switch {
	case reply.Hang:
		<-r.Context().Done()
	case reply.Status != 0:
		w.WriteHeader(reply.Status)
		fmt.Fprintf(w, `{"error":{"message":%s}}`, text)
	case anthropic:
		fmt.Fprintf(w, `{"content":[{"type":"text","text":%s}],"stop_reason":%q}`, text, stop)
	default:
		fmt.Fprintf(w, `{"choices":[{"message":{"role":"assistant","content":%s},"finish_reason":%q}]}`, text, finish)
	}
}

func readCall(r *http.Request) (Call, error) {
	call := Call{Key: r.Header.Get("X-Api-Key") + strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")}
	if err := json.NewDecoder(r.Body).Decode(&call.Body); err != nil {
		return call, err
	}
	var body struct {
		Model, System string
		Messages      []struct{ Role, Content string }
	}
	err := json.Unmarshal(call.Body, &body)
	call.Model, call.System = body.Model, body.System
	for _, m := range body.Messages {
		if m.Role == "system" {
			call.System += m.Content
		} else {
			call.Prompt += m.Content
		}
	}
	return call, err
}
