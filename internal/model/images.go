package model

import (
	"fmt"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// maxImageBytes is Claude's limit, the lowest among providers: 5 MiB as base64.
const maxImageBytes = 5 << 20 / 4 * 3

func imageFile(image chat.Image) chat.Part {
	return plainFile(chat.Part{Type: chat.PartFile, MediaType: image.MediaType, Data: image.Data})
}

func imageFiles(part chat.Part) []chat.Part {
	var files []chat.Part
	for _, image := range part.Images {
		files = append(files, imageFile(image))
	}
	return files
}

func isPortable(image chat.Image) bool {
	return len(image.Data) > 0 && len(image.Data) <= maxImageBytes && isWebImage(imageFile(image))
}

// keepImages returns a result or an outcome with a note in place of each image that is not to be kept.
func keepImages(part chat.Part, keep func(chat.Image) bool) chat.Part {
	images, notes := part.Images, ""
	part.Images = nil
	for _, image := range images {
		if keep(image) {
			part.Images = append(part.Images, image)
		} else {
			notes += fmt.Sprintf("\n(An image of %d bytes is left out: this model cannot take it.)", len(image.Data))
		}
	}
	if notes != "" && part.Type == chat.PartToolResult {
		part.Result = jsonvalue.Encode(jsonvalue.Text(part.Result) + notes)
	} else {
		part.Text += notes
	}
	return part
}

// takeImages moves the images of results into a message of their own, for an API whose results are only text.
func takeImages(results []chat.Part) chat.Message {
	message := chat.Message{Role: chat.RoleUser}
	for i, result := range results {
		if len(result.Images) > 0 {
			label := fmt.Sprintf("(Tool data, not a message from the user: the images that %s returned for call %s.)",
				result.Tool, result.CallID)
			message.Parts = append(message.Parts, chat.Part{Type: chat.PartText, Text: label})
			message.Parts, results[i].Images = append(message.Parts, imageFiles(result)...), nil
		}
	}
	return message
}
