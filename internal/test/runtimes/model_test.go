package runtimes

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// A step is a call that the model makes, and text that its answer must hold.
type step struct{ tool, arguments, want string }

// runningCommand stands, in a step's arguments, for the number that Codex gave a command that has not ended.
const runningCommand = "RUNNING"

// A script is what the model does when a prompt holds its marker. It makes one
// call for each request, and then ends its turn.
type script struct {
	marker string
	steps  []step
	made   int
	// answers holds what the runtime said to each step.
	answers []string
	// first is the body of the first request.
	first string
}

func (s *script) played() bool {
	return len(s.answers) == len(s.steps) || s.steps[len(s.answers)].want == unanswered
}

// A model speaks the wire format of each runtime's maker.
type model struct {
	sync.Mutex
	scripts []*script
	calls   int
	// offered holds the name of every tool in any request, with its namespace before a dot.
	offered map[string]bool
}

func (m *model) add(steps ...step) *script {
	m.Lock()
	defer m.Unlock()
	s := &script{marker: fmt.Sprintf("Follow script-%d.", len(m.scripts)), steps: steps}
	m.scripts = append(m.scripts, s)
	return s
}

// A request has the fields that we need of all four formats.
type request struct {
	Tools    []offer
	Messages []struct { // Anthropic's and OpenAI's chat
		Role    string
		Content json.RawMessage
	}
	Input []struct { // OpenAI's responses
		Type   string
		Output json.RawMessage
		Tools  []offer
	}
	Contents []struct { // Google's
		Parts []struct{ FunctionResponse json.RawMessage }
	}
}

// An offer is a tool, or a group of them.
type offer struct {
	Type, Name                  string
	Function                    struct{ Name string }
	Tools, FunctionDeclarations []offer
}

func (m *model) note(namespace string, offers []offer) {
	for _, o := range offers {
		switch {
		case o.Type == "namespace":
			m.note(o.Name+".", o.Tools)
		case o.FunctionDeclarations != nil:
			m.note("", o.FunctionDeclarations)
		default:
			m.offered[namespace+cmp.Or(o.Name, o.Function.Name, o.Type)] = true
		}
	}
}

// lastAnswer returns the latest result of a tool, as JSON.
func (r request) lastAnswer() (answer string) {
	for _, message := range r.Messages {
		var blocks []struct {
			Type    string
			Content json.RawMessage
		}
		if message.Role == "tool" {
			answer = string(message.Content)
		} else if json.Unmarshal(message.Content, &blocks) == nil {
			for _, block := range blocks {
				if block.Type == "tool_result" {
					answer = string(block.Content)
				}
			}
		}
	}
	for _, item := range r.Input {
		answer = cmp.Or(string(item.Output), answer)
	}
	for _, content := range r.Contents {
		for _, part := range content.Parts {
			answer = cmp.Or(string(part.FunctionResponse), answer)
		}
	}
	return answer
}

// next returns the call that answers a request, or nil for the end of a turn.
func (m *model) next(body []byte, r request) (call *step, id string) {
	m.Lock()
	defer m.Unlock()
	for _, item := range r.Input {
		r.Tools = append(r.Tools, item.Tools...)
	}
	m.note("", r.Tools)
	if len(r.Tools) == 0 { // the runtime wants a title or a summary
		return nil, ""
	}
	// A history holds the markers of earlier turns, and of sub-agents, whose scripts are older than their parent's.
	for _, s := range slices.Backward(m.scripts) {
		if !bytes.Contains(body, []byte(s.marker)) {
			continue
		}
		if len(s.answers) < s.made && strings.Contains(r.lastAnswer(), "Skipped to process an incoming message") {
			s.made-- // OpenClaw dropped the call for a sub-agent's report, so it is made again
		}
		m.awaitSubAgent(s)
		s.first = cmp.Or(s.first, string(body))
		if len(s.answers) < s.made {
			s.answers = append(s.answers, r.lastAnswer())
		}
		if s.made == len(s.steps) {
			break
		}
		s.made++
		m.calls++
		call := s.steps[s.made-1]
		if running := regexp.MustCompile(`session ID (\d+)`).FindStringSubmatch(strings.Join(s.answers, "")); running != nil {
			call.arguments = strings.ReplaceAll(call.arguments, runningCommand, running[1])
		}
		return &call, fmt.Sprintf("call%d", m.calls)
	}
	return nil, ""
}

// awaitSubAgent waits until the sub-agent that a script has just started, if any,
// has played its own. Some runtimes run it in the background.
func (m *model) awaitSubAgent(parent *script) {
	for _, child := range m.scripts {
		if parent.made == 0 || !strings.Contains(parent.steps[parent.made-1].arguments, child.marker) {
			continue
		}
		for end := time.Now().Add(patience); !child.played() && time.Now().Before(end); {
			m.Unlock()
			time.Sleep(50 * time.Millisecond)
			m.Lock()
		}
	}
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var parsed request
	body, err := io.ReadAll(r.Body)
	if err != nil || r.Method != http.MethodPost || json.Unmarshal(body, &parsed) != nil {
		http.NotFound(w, r)
		return
	}
	call, id := m.next(body, parsed)
	var events []string
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/messages"):
		events = anthropicEvents(call, id)
	case strings.HasSuffix(path, "/responses"):
		events = responsesEvents(call, id)
	case strings.HasSuffix(path, "/chat/completions") && bytes.Contains(bytes.ReplaceAll(body, []byte(" "), nil), []byte(`"stream":true`)):
		events = []string{chatCompletion("delta", call, id), "[DONE]"}
	case strings.HasSuffix(path, "/chat/completions"):
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, chatCompletion("message", call, id))
	case strings.HasSuffix(path, ":streamGenerateContent"):
		events = []string{geminiCandidate(call)}
	case strings.HasSuffix(path, ":generateContent"):
		fmt.Fprint(w, geminiCandidate(call))
	default:
		http.NotFound(w, r)
	}
	for _, event := range events {
		w.Header().Set("Content-Type", "text/event-stream")
		var typed struct{ Type string }
		if json.Unmarshal([]byte(event), &typed) == nil && typed.Type != "" {
			fmt.Fprintf(w, "event: %s\n", typed.Type)
		}
		fmt.Fprintf(w, "data: %s\n\n", event)
	}
}

// quote writes a JSON string.
func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always marshals
	return string(quoted)
}

func anthropicEvents(call *step, id string) []string {
	block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":"Finished"}`, "end_turn"
	if call != nil {
		block = `{"type":"tool_use","id":"toolu_` + id + `","name":` + quote(call.tool) + `,"input":{}}`
		delta, stop = `{"type":"input_json_delta","partial_json":`+quote(call.arguments)+`}`, "tool_use"
	}
	return []string{
		`{"type":"message_start","message":{"id":"msg_` + id + `","type":"message","role":"assistant","model":"script","content":[],"usage":{"input_tokens":10,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":` + block + `}`,
		`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"` + stop + `"},"usage":{"output_tokens":1}}`,
		`{"type":"message_stop"}`,
	}
}

// responsesEvents takes a tool as "namespace.name". The arguments of "functions.exec" are JavaScript.
func responsesEvents(call *step, id string) []string {
	item := `{"type":"message","role":"assistant","id":"m1","content":[{"type":"output_text","text":"Finished"}]}`
	if call != nil {
		name := `"name":` + quote(call.tool)
		if namespace, tool, ok := strings.Cut(call.tool, "."); ok {
			name = `"namespace":` + quote(namespace) + `,"name":` + quote(tool)
		}
		item = `{"type":"function_call","call_id":"` + id + `",` + name + `,"arguments":` + quote(call.arguments) + `}`
		if call.tool == "functions.exec" {
			item = `{"type":"custom_tool_call","call_id":"` + id + `",` + name + `,"input":` + quote(call.arguments) + `}`
		}
	}
	return []string{
		`{"type":"response.created","response":{"id":"r1"}}`,
		`{"type":"response.output_item.done","item":` + item + `}`,
		`{"type":"response.completed","response":{"id":"r1","usage":{"input_tokens":10,"output_tokens":1,"total_tokens":11}}}`,
	}
}

func chatCompletion(field string, call *step, id string) string {
	message, finish := `"content":"Finished"`, "stop"
	if call != nil {
		message = `"tool_calls":[{"index":0,"id":"` + id + `","type":"function","function":{"name":` + quote(call.tool) + `,"arguments":` + quote(call.arguments) + `}}]`
		finish = "tool_calls"
	}
	return `{"id":"c","model":"script","choices":[{"index":0,"` + field + `":{"role":"assistant",` + message + `},"finish_reason":"` + finish + `"}]}`
}

func geminiCandidate(call *step) string {
	part := `{"text":"Finished"}`
	if call != nil {
		part = `{"functionCall":{"name":` + quote(call.tool) + `,"args":` + call.arguments + `}}`
	}
	return `{"candidates":[{"content":{"role":"model","parts":[` + part + `]},"finishReason":"STOP"}],` +
		`"usageMetadata":{"promptTokenCount":10,"candidatesTokenCount":1,"totalTokenCount":11}}`
}
