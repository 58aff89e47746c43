package agent

import (
	"net/http"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"chiusa/internal/version"
)

// The part of OpenAPI 3.1 that describes this API.
type (
	apiDocument struct {
		OpenAPI    string                             `json:"openapi"`
		Info       apiInfo                            `json:"info"`
		Paths      map[string]map[string]apiOperation `json:"paths"`
		Components apiComponents                      `json:"components"`
		Security   []map[string][]string              `json:"security"`
	}
	apiInfo struct {
		Title   string `json:"title"`
		Version string `json:"version"`
	}
	apiComponents struct {
		SecuritySchemes map[string]apiSecurityScheme `json:"securitySchemes"`
	}
	apiSecurityScheme struct {
		Type   string `json:"type"`
		Scheme string `json:"scheme,omitempty"`
		In     string `json:"in,omitempty"`
		Name   string `json:"name,omitempty"`
	}
	apiOperation struct {
		ID          string             `json:"operationId"`
		Description string             `json:"description"`
		Parameters  []apiParameter     `json:"parameters"`
		RequestBody *apiBody           `json:"requestBody,omitempty"`
		Responses   map[string]apiBody `json:"responses"`
	}
	apiParameter struct {
		Name        string             `json:"name"`
		In          string             `json:"in"`
		Description string             `json:"description"`
		Schema      *jsonschema.Schema `json:"schema"`
	}
	apiBody struct {
		Description string              `json:"description"`
		Content     map[string]apiMedia `json:"content"`
	}
	apiMedia struct {
		Schema *jsonschema.Schema `json:"schema"`
	}
)

func jsonBody(description string, schema *jsonschema.Schema) apiBody {
	return apiBody{description, map[string]apiMedia{"application/json": {schema}}}
}

func openAPI() apiDocument {
	document := apiDocument{
		OpenAPI: "3.1.0", Info: apiInfo{"chiusa", version.String()}, Paths: map[string]map[string]apiOperation{},
		Components: apiComponents{map[string]apiSecurityScheme{
			"key":    {Type: "apiKey", In: "header", Name: KeyHeader},
			"bearer": {Type: "http", Scheme: "bearer"},
		}},
		Security: []map[string][]string{{"key": {}}, {"bearer": {}}},
	}
	failure := jsonBody("The cause and the remedy.", &jsonschema.Schema{
		Type: "object", Required: []string{"error"}, Properties: map[string]*jsonschema.Schema{"error": {Type: "string"}},
	})
	add := func(method, path string, tool Tool) {
		in, out := tool.Schemas()
		operation := apiOperation{
			ID: strings.ReplaceAll(tool.Name, "/", "_"), Description: tool.Description,
			Parameters: []apiParameter{{SessionHeader, "header", "A session that this runtime key opened.", &jsonschema.Schema{Type: "string"}}},
			Responses:  map[string]apiBody{"200": jsonBody("The result.", out), "default": failure},
		}
		if method == http.MethodPost {
			operation.RequestBody = new(jsonBody("The arguments.", in))
		}
		document.Paths[path] = map[string]apiOperation{strings.ToLower(method): operation}
	}
	for _, endpoint := range Endpoints() {
		add(endpoint.Method, "/api/v1/"+endpoint.Name, endpoint.Tool)
	}
	for _, tool := range Tools() {
		add(http.MethodPost, "/api/v1/tools/"+tool.Name, tool)
	}
	return document
}
