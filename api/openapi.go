package api

import (
	"embed"
	"fmt"
	"net/http"

	"go.yaml.in/yaml/v3"

	"byline/api/httpx"
)

// Each file describes the routes of the Go file with its name. Together they are the OpenAPI document.
//
//go:embed openapi/*.yaml
var descriptions embed.FS

func describeAPI(w http.ResponseWriter, _ *request) error {
	files, err := descriptions.ReadDir("openapi")
	if err != nil {
		return err
	}
	document := map[string]any{}
	for _, file := range files {
		var part map[string]any
		text, err := descriptions.ReadFile("openapi/" + file.Name())
		if err == nil {
			err = yaml.Unmarshal(text, &part)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", file.Name(), err)
		}
		merge(document, part)
	}
	return httpx.JSON(w, http.StatusOK, document)
}

func merge(into, part map[string]any) {
	for name, value := range part {
		held, heldIsMap := into[name].(map[string]any)
		if more, isMap := value.(map[string]any); isMap && heldIsMap {
			merge(held, more)
		} else {
			into[name] = value
		}
	}
}
