package wire

// MarkdownNode is a piece of text, or an element. A page builds it with createElement, so no text can become markup.
type MarkdownNode struct {
	// Text is set if Tag is not.
	Text string `json:"text,omitempty"`
	// Tag is p, h1 to h6, blockquote, ul, ol, li, pre, hr, table, thead, tbody, tr, th, td, em, strong, del, code,
	// a or br.
	Tag      string         `json:"tag,omitempty"`
	Children []MarkdownNode `json:"children,omitempty"`

	// Href is an http, https or mailto URL.
	Href  string `json:"href,omitempty"`
	Title string `json:"title,omitempty"`
	// Language is that of a pre, Start the first number of an ol, and Align that of a cell.
	Language string `json:"language,omitempty"`
	Start    *int   `json:"start,omitempty"`
	Align    string `json:"align,omitempty"`
}
