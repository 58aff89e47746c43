// Package llm asks a language model one question, through an OpenAI-compatible
// or an Anthropic endpoint.
//
// The model is given no tools and no history. Its answer is outside text:
// callers check it before they use it.
package llm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	// DefaultTimeout bounds a whole call when Config names no timeout.
	DefaultTimeout = 30 * time.Second
	// MaxPrompt is the largest system text and prompt together, in bytes.
	MaxPrompt = 256 << 10
	// MaxResponse is the largest response body, in bytes.
	MaxResponse = 1 << 20

	defaultMaxTokens = 4096 // a model's reasoning counts too
)

// API names a wire format.
type API string

// The supported formats. Ollama, llama.cpp and vLLM speak OpenAI's.
const (
	OpenAI    API = "openai"
	Anthropic API = "anthropic"
)

// Config says which model to ask, and where.
type Config struct {
	API API `json:"api"`
	// URL is the API's base, such as http://127.0.0.1:11434/v1.
	URL   string `json:"url"`
	Model string `json:"model"`
	// Key is left out of JSON, so that it is stored only on purpose.
	Key     string        `json:"-"`
	Timeout time.Duration `json:"timeout,omitempty"`
}

// Patience returns the timeout in force.
func (c Config) Patience() time.Duration { return cmp.Or(c.Timeout, DefaultTimeout) }

// Unencrypted reports whether calls would leave this machine in the clear.
func (c Config) Unencrypted() bool {
	base, err := url.Parse(c.URL)
	return err == nil && base.Scheme == "http" && base.Hostname() != "localhost" && !net.ParseIP(base.Hostname()).IsLoopback()
}

// ErrBadAnswer means that the model was reached, and said nothing of use.
var ErrBadAnswer = errors.New("the model's answer is unusable")

// Request is one question.
type Request struct {
	System string
	Prompt string
	// Schema, if set, is the JSON Schema of the answer. For it to be accepted
	// everywhere, every object must require all its properties and set
	// additionalProperties to false. An endpoint may ignore it.
	Schema json.RawMessage
	// MaxTokens bounds the answer; zero means 4096.
	MaxTokens int
}

// Client asks one model. It is safe for concurrent use.
type Client struct {
	config   Config
	endpoint string
	wire     wire
	http     *http.Client
}

// New checks config and returns its client. It makes no call.
func New(config Config) (*Client, error) {
	var w wire
	switch config.API {
	case OpenAI:
		w = openAI{newLimitName: strings.HasPrefix(config.URL, "https://api.openai.com")}
	case Anthropic:
		w = anthropic{}
	default:
		return nil, fmt.Errorf("unknown model API %q: use openai or anthropic", config.API)
	}
	base, err := url.Parse(config.URL)
	switch {
	case err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https":
		return nil, errors.New("the model's URL must look like https://HOST/v1 or http://127.0.0.1:11434/v1")
	case base.User != nil || base.RawQuery != "" || base.Fragment != "":
		return nil, errors.New("the model's URL must hold no password or query: give the key separately")
	case strings.TrimSpace(config.Model) == "":
		return nil, errors.New("the model has no name: give the one that the endpoint lists")
	case strings.ContainsFunc(config.Key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, errors.New("the model's key holds a space or a character outside ASCII: copy it again")
	case config.Timeout < 0:
		return nil, errors.New("the model's timeout is negative: give a duration such as 30s")
	}
	config.Timeout = config.Patience()
	// Providers' pages give the bare host, the base or the whole endpoint.
	base.Path = cmp.Or(strings.TrimSuffix(strings.TrimRight(base.Path, "/"), w.path()), "/v1")
	return &Client{
		config:   config,
		endpoint: base.JoinPath(w.path()).String(),
		wire:     w,
		// A redirect would carry the mail, and Anthropic's key header, to a
		// host that nobody configured.
		http: &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}, nil
}

// Model returns the model's name.
func (c *Client) Model() string { return c.config.Model }

// Complete returns the text of the model's answer. An answer that is empty,
// refused or cut short is an error.
func (c *Client) Complete(ctx context.Context, r Request) (string, error) {
	if size := len(r.System) + len(r.Prompt); size > MaxPrompt {
		return "", fmt.Errorf("the prompt has %d bytes, and the limit is %d", size, MaxPrompt)
	}
	r.MaxTokens = cmp.Or(r.MaxTokens, defaultMaxTokens)
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	body, err := c.post(ctx, c.wire.request(c.config.Model, r))
	if status, ok := errors.AsType[*StatusError](err); ok && status.wantsNewLimitName && c.wire == (openAI{}) {
		// One of OpenAI's models, at Azure or behind a gateway.
		body, err = c.post(ctx, openAI{newLimitName: true}.request(c.config.Model, r))
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "", fmt.Errorf("the model did not answer in time (its timeout is %s): %w", c.config.Timeout, context.DeadlineExceeded)
	}
	if err != nil {
		return "", err
	}
	text, end, err := c.wire.answer(body)
	switch {
	case err != nil:
		return "", fmt.Errorf("the answer is not in the %s format: check the URL and the API", c.config.API)
	case end == broken:
		return "", errors.New("the model's provider failed in the middle of its answer: try again later")
	case end == declined:
		return "", fmt.Errorf("%w: the model declined, or could not keep to the schema", ErrBadAnswer)
	case end == truncated:
		return "", fmt.Errorf("%w: it was cut short, at %d tokens or the end of its context; use a model that reasons less, or give it more context", ErrBadAnswer, r.MaxTokens)
	case strings.TrimSpace(text) == "":
		return "", fmt.Errorf("%w: it is empty", ErrBadAnswer)
	}
	return text, nil
}

// Decode asks as Complete does, and unmarshals into v the last JSON object of
// the answer, so that a code fence or reasoning before it does no harm.
func (c *Client) Decode(ctx context.Context, r Request, v any) error {
	text, err := c.Complete(ctx, r)
	if err != nil {
		return err
	}
	objects := Objects(text)
	if len(objects) == 0 {
		return fmt.Errorf("%w: it holds no JSON object", ErrBadAnswer)
	}
	if json.Unmarshal(objects[len(objects)-1], v) != nil {
		// The decoder's error could repeat the model's words.
		return fmt.Errorf("%w: it does not fit the schema", ErrBadAnswer)
	}
	return nil
}

func (c *Client) post(ctx context.Context, payload any) ([]byte, error) {
	encoded, err := json.Marshal(payload)
	if err != nil {
		return nil, fmt.Errorf("encoding the request: %w", err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint, bytes.NewReader(encoded))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	c.wire.authorize(req.Header, c.config.Key)
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, fmt.Errorf("reaching the model: %w", err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, MaxResponse+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading the model's answer: %w", err)
	case resp.StatusCode != http.StatusOK:
		return nil, c.refusal(resp.StatusCode, body)
	case len(body) > MaxResponse:
		return nil, fmt.Errorf("the model's answer is over the limit of %d bytes", MaxResponse)
	}
	return body, nil
}
