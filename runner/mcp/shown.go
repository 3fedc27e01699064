package mcp

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/runner/internal/endpoint"
)

const stateLostNote = "Note: the session with this tool's server was lost, and this call ran in a new one. " +
	"What earlier calls had set up there, such as an open page, is gone."

// minBlobBytes is the size below which base64 may be in a structure by chance.
const minBlobBytes = 32

// presentation gathers a result's content as a model can read it.
type presentation struct {
	texts     []string
	images    []chat.Image
	structure json.RawMessage
	parts     map[string]bool
}

// shownOf returns what the model gets of a result whose value is given, or nil if that is just the value.
func shownOf(result *sdk.CallToolResult, value json.RawMessage, stateLost bool) json.RawMessage {
	var p presentation
	if stateLost {
		p.texts = []string{stateLostNote}
	}
	if result.StructuredContent != nil {
		p.structure = value
	}
	for _, content := range result.Content {
		p.add(content)
	}

	text := strings.Join(p.texts, "\n")
	shown := chat.Shown{Result: p.structure, Images: p.images}
	switch {
	case p.structure == nil && len(p.texts) == 0:
		return nil
	case p.structure == nil:
		shown.Result = endpoint.TextResult([]byte(text))
	case text != "":
		shown.Result = jsonvalue.Encode(struct {
			Text      string          `json:"text"`
			Structure json.RawMessage `json:"structuredContent"`
		}{text, p.structure})
	}
	if bytes.Equal(shown.Result, value) && shown.Images == nil {
		return nil
	}
	return jsonvalue.Encode(shown)
}

func (p *presentation) add(content sdk.Content) {
	switch content := content.(type) {
	case *sdk.TextContent:
		if p.isNew(content.Text) {
			p.texts = append(p.texts, content.Text)
		}
	case *sdk.ImageContent:
		p.addBlob("An image", content.MIMEType, content.Data)
	case *sdk.AudioContent:
		p.addBlob("Audio", content.MIMEType, content.Data)
	case *sdk.EmbeddedResource:
		switch resource := content.Resource; {
		case resource == nil:
		case len(resource.Blob) > 0:
			p.addBlob("Resource "+resource.URI, resource.MIMEType, resource.Blob)
		case p.isNew(resource.Text):
			p.texts = append(p.texts, fmt.Sprintf("Resource %s:\n%s", resource.URI, resource.Text))
		}
	default:
		p.texts = append(p.texts, string(jsonvalue.Encode(content)))
	}
}

// addBlob keeps base64 from the model, also where the structure has a copy.
func (p *presentation) addBlob(what, mediaType string, data []byte) {
	if len(data) >= minBlobBytes && p.structure != nil {
		p.structure = bytes.ReplaceAll(p.structure, base64.StdEncoding.AppendEncode(nil, data), []byte("(binary data)"))
	}
	note := fmt.Sprintf("(%s: %s, %d bytes", what, mediaType, len(data))
	switch {
	case strings.HasPrefix(mediaType, "image/"):
		p.images, note = append(p.images, chat.Image{MediaType: mediaType, Data: data}), note+".)"
	case strings.HasPrefix(mediaType, "text/"):
		note += ".)\n" + string(data)
	default:
		note += ", which cannot be shown.)"
	}
	p.texts = append(p.texts, note)
}

// partsOf returns the canonical form of each text that would only repeat the structure. SDKs wrap
// a value that is no object in a member, and give each item of a list a text of its own.
func partsOf(structure json.RawMessage) map[string]bool {
	whole := gjson.ParseBytes(structure)
	parts := map[string]bool{canonical(whole.String()): true}
	for _, member := range whole.ForEach {
		parts[canonical(member.String())] = true
		if member.IsArray() {
			for _, item := range member.ForEach {
				parts[canonical(item.String())] = true
			}
		}
	}
	return parts
}

// canonical writes JSON in one way, with every digit, and leaves other text as it is.
func canonical(text string) string {
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if !json.Valid([]byte(text)) || decoder.Decode(&value) != nil {
		return text
	}
	return string(jsonvalue.Encode(value))
}

func (p *presentation) isNew(text string) bool {
	if p.structure == nil {
		return true
	}
	if p.parts == nil {
		// Nearly always, the one text is the whole structure.
		if jsonvalue.Same([]byte(text), p.structure) {
			return false
		}
		p.parts = partsOf(p.structure)
	}
	return !p.parts[canonical(text)]
}
