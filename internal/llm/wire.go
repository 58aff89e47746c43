package llm

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
)

// wire is one API's format.
type wire interface {
	path() string
	authorize(h http.Header, key string)
	request(model string, r Request) any
	answer(body []byte) (text string, truncated bool, err error)
}

var errFormat = errors.New("unexpected format")

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type openAI struct{}

func (openAI) path() string { return "/chat/completions" }

func (openAI) authorize(h http.Header, key string) {
	if key != "" {
		h.Set("Authorization", "Bearer "+key)
	}
}

func (openAI) request(model string, r Request) any {
	type schema struct {
		Name   string          `json:"name"`
		Strict bool            `json:"strict"`
		Schema json.RawMessage `json:"schema"`
	}
	type format struct {
		Type   string `json:"type"`
		Schema schema `json:"json_schema"`
	}
	// OpenAI's reasoning models refuse max_tokens and any temperature. A server
	// that knows only max_tokens is still bounded by the timeout and MaxResponse.
	body := struct {
		Model     string    `json:"model"`
		Messages  []message `json:"messages"`
		MaxTokens int       `json:"max_completion_tokens"`
		Format    *format   `json:"response_format,omitempty"`
	}{Model: model, MaxTokens: r.MaxTokens}
	if r.System != "" {
		body.Messages = append(body.Messages, message{"system", r.System})
	}
	body.Messages = append(body.Messages, message{"user", r.Prompt})
	if r.Schema != nil {
		body.Format = &format{"json_schema", schema{"answer", true, r.Schema}}
	}
	return body
}

func (openAI) answer(body []byte) (string, bool, error) {
	var resp struct {
		Choices []struct {
			Message      message
			FinishReason string `json:"finish_reason"`
		}
	}
	if json.Unmarshal(body, &resp) != nil || len(resp.Choices) == 0 {
		return "", false, errFormat
	}
	return resp.Choices[0].Message.Content, resp.Choices[0].FinishReason == "length", nil
}

type anthropic struct{}

func (anthropic) path() string { return "/messages" }

func (anthropic) authorize(h http.Header, key string) {
	h.Set("Anthropic-Version", "2023-06-01")
	if key != "" {
		h.Set("X-Api-Key", key)
	}
}

func (anthropic) request(model string, r Request) any {
	type format struct {
		Type   string          `json:"type"`
		Schema json.RawMessage `json:"schema"`
	}
	type output struct {
		Format format `json:"format"`
	}
	body := struct {
		Model     string    `json:"model"`
		System    string    `json:"system,omitempty"`
		Messages  []message `json:"messages"`
		MaxTokens int       `json:"max_tokens"`
		Output    *output   `json:"output_config,omitempty"`
	}{Model: model, System: r.System, Messages: []message{{"user", r.Prompt}}, MaxTokens: r.MaxTokens}
	if r.Schema != nil {
		body.Output = &output{format{"json_schema", r.Schema}}
	}
	return body
}

func (anthropic) answer(body []byte) (string, bool, error) {
	var resp struct {
		Content    []struct{ Type, Text string }
		StopReason string `json:"stop_reason"`
	}
	if json.Unmarshal(body, &resp) != nil || resp.Content == nil {
		return "", false, errFormat
	}
	var text strings.Builder
	for _, block := range resp.Content {
		if block.Type == "text" {
			text.WriteString(block.Text)
		}
	}
	return text.String(), resp.StopReason == "max_tokens", nil
}
