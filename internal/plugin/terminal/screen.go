package terminal

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/term"
)

// Colour is a parameter of the terminal's sequence for graphics.
type Colour string

// The colours.
const (
	Plain  Colour = ""
	Bold   Colour = "1"
	Dim    Colour = "2"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
	Cyan   Colour = "36"
)

// Note is a remark beside the reply: a coloured mark, some text, and a dim detail.
type Note struct {
	Colour             Colour
	Mark, Text, Detail string
}

// Screen shows a reply, notes about it, and status lines. It cleans all that it is given.
//
// On a terminal the status lines stay below the rest and change in place. Otherwise the reply
// goes to one writer and the notes to another, and there are no status lines.
type Screen struct {
	reply, notes io.Writer
	// tty is nil unless the screen is live.
	tty *os.File

	mu sync.Mutex
	// pending is what the next draw writes for good or, if not live, the reply since the last EndText.
	pending bytes.Buffer
	text    wrapper
	// held are notes that would have cut into the reply.
	held   []Note
	inText bool
	status []Note
	// rows are those that the next draw replaces.
	rows      []string
	newPrompt bool
	columns   int
	height    int
	keyboard  *keyboard
	err       error
}

// NewScreen returns a screen, which is live if reply is a terminal.
func NewScreen(reply, notes io.Writer) *Screen {
	s := &Screen{reply: reply, notes: notes}
	if file, ok := reply.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		s.tty = file
		s.measure()
	}
	return s
}

// Live reports whether the screen is a terminal.
func (s *Screen) Live() bool { return s.tty != nil }

// Text adds to the reply.
func (s *Screen) Text(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	text = Clean(text)
	s.inText = s.inText || text != ""
	if s.Live() {
		s.text.add(&s.pending, text, s.columns)
	} else {
		s.pending.WriteString(text)
	}
}

// EndText ends a block of the reply. Only now does a pipe get it, since a pipe could not give it back.
func (s *Screen) EndText() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.text.row) > 0 {
		s.text.cut(&s.pending, len(s.text.row))
	}
	if !s.Live() && s.pending.Len() > 0 {
		if !bytes.HasSuffix(s.pending.Bytes(), []byte("\n")) {
			s.pending.WriteByte('\n')
		}
		_, err := s.pending.WriteTo(s.reply)
		s.err = cmp.Or(s.err, err)
	}
	s.inText = false
	for _, note := range s.held {
		s.write(note)
	}
	s.held = nil
}

// Retract takes back the block that has not ended, and reports whether the user has seen some of it.
func (s *Screen) Retract() (seen bool) {
	s.mu.Lock()
	seen = s.Live() && s.inText
	if !s.Live() {
		s.pending.Reset()
	}
	s.mu.Unlock()
	s.EndText()
	return seen
}

// Note writes a note, once the reply is between two blocks.
func (s *Screen) Note(note Note) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inText && s.Live() {
		s.held = append(s.held, note)
	} else {
		s.write(note)
	}
}

// HoldsNotes reports whether there are notes that the user has yet to see.
func (s *Screen) HoldsNotes() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.held) > 0
}

func (s *Screen) write(note Note) {
	if s.Live() {
		s.pending.WriteString(s.format(note))
	} else {
		_, _ = io.WriteString(s.notes, s.format(note))
	}
}

func (s *Screen) format(note Note) string {
	var parts []string
	for i, text := range []string{note.Mark, note.Text, note.Detail} {
		if text != "" {
			parts = append(parts, s.paint([]Colour{note.Colour, Plain, Dim}[i], Clean(text)))
		}
	}
	return strings.Join(parts, " ") + "\n"
}

func (s *Screen) paint(colour Colour, text string) string {
	if colour == Plain || !s.Live() || os.Getenv("NO_COLOR") != "" {
		return text
	}
	return "\x1b[" + string(colour) + "m" + text + "\x1b[0m"
}

// Draw shows what has been added, above new status lines.
func (s *Screen) Draw(status []Note) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status = status
	s.draw()
}

// Close writes what is left, and gives the terminal back as it was. It fails if a file did not take the reply.
func (s *Screen) Close() error {
	s.EndText()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status = nil
	s.draw()
	if s.keyboard != nil {
		s.keyboard.close()
		s.keyboard = nil
	}
	return s.err
}

// draw replaces the footer with the pending text and a new footer. Between draws the cursor is on the line below the
// footer, which takes exactly len(s.rows) lines, so moving up by that many finds its start. The caller holds s.mu.
func (s *Screen) draw() {
	if !s.Live() {
		return
	}
	s.measure()
	rows := s.footer()
	if s.pending.Len() == 0 && slices.Equal(rows, s.rows) && !s.newPrompt {
		return
	}
	var frame bytes.Buffer
	if len(s.rows) > 0 {
		fmt.Fprintf(&frame, "\r\x1b[%dA\x1b[J", len(s.rows))
	}
	_, _ = s.pending.WriteTo(&frame)
	s.rows, s.newPrompt = rows, false
	if len(rows) > 0 {
		// With wrapping off each takes one row, however wide the terminal finds it.
		frame.WriteString("\x1b[?7l" + strings.Join(rows, "") + "\x1b[?7h")
	}
	if s.keyboard != nil {
		_, _ = s.keyboard.editor.Write(frame.Bytes())
	} else {
		_, _ = frame.WriteTo(s.tty)
	}
}

// footer returns the unfinished row of the reply, and the status lines.
func (s *Screen) footer() (rows []string) {
	if s.keyboard != nil && s.keyboard.entering {
		return nil
	}
	if len(s.text.row) > 0 {
		rows = append(rows, string(s.text.row)+"\n")
	}
	for i, note := range s.status {
		if i >= s.height/3 && i < len(s.status)-1 {
			return append(rows, s.format(Note{Detail: fmt.Sprintf("  and %d more", len(s.status)-i)}))
		}
		note.Text = Line(note.Text, s.columns-3)
		note.Detail = Line(note.Detail, s.columns-4-len(note.Text))
		rows = append(rows, s.format(note))
	}
	return rows
}

func (s *Screen) measure() {
	var err error
	s.columns, s.height, err = term.GetSize(int(s.tty.Fd()))
	if err != nil || s.columns == 0 {
		s.columns, s.height = 80, 24
	}
	if s.keyboard != nil {
		_ = s.keyboard.editor.SetSize(s.columns, s.height)
	}
}
