package terminal

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

const (
	pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"
	// pastedNewline stands for a newline in the editor, so that a paste sends nothing by itself.
	pastedNewline = '␤'
	// editorLimit is the length of line at which the editor drops what is typed.
	editorLimit = 4096
)

// Entry is a line that the user entered.
type Entry struct {
	Text string
	// Prompt is the one that was shown at the line's first key.
	Prompt string
}

// keyboard edits a line below the screen's status lines.
type keyboard struct {
	screen *Screen
	editor *term.Terminal
	keys   *bufio.Reader
	close  func()
	// prompt is the one shown now, and begunUnder that of the line being typed.
	prompt, begunUnder string
	// recent holds enough of the last keys to see a paste begin or end.
	recent  string
	pasting bool
	// entering is set while the editor takes an Enter, which moves the cursor away from the status lines.
	entering bool
}

// CanListen reports whether a person is at the terminal.
func (s *Screen) CanListen(in *os.File) bool { return s.Live() && term.IsTerminal(int(in.Fd())) }

// Listen takes the keyboard until the screen is closed, and sends each line that is entered.
// Ctrl-C and Ctrl-D close the channel.
func (s *Screen) Listen(ctx context.Context, in *os.File, prompt string) (<-chan Entry, error) {
	before, err := term.MakeRaw(int(in.Fd()))
	if err != nil {
		return nil, err
	}
	k := &keyboard{screen: s, keys: bufio.NewReader(in), prompt: prompt}
	k.editor = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{k, s.tty}, s.paint(Cyan, prompt))
	k.editor.SetBracketedPasteMode(true)
	k.close = func() {
		k.editor.SetBracketedPasteMode(false)
		_, _ = io.WriteString(s.tty, "\r\x1b[K")
		_ = term.Restore(int(in.Fd()), before)
	}
	s.mu.Lock()
	s.keyboard = k
	s.mu.Unlock()

	lines := make(chan Entry)
	go k.readLines(ctx, lines)
	return lines, nil
}

// SetPrompt changes the prompt at the next draw. It must not be empty.
func (s *Screen) SetPrompt(prompt string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if k := s.keyboard; k != nil && k.prompt != prompt {
		k.prompt, s.newPrompt = prompt, true
		k.editor.SetPrompt(s.paint(Cyan, Clean(prompt)))
	}
}

func (k *keyboard) readLines(ctx context.Context, lines chan<- Entry) {
	defer close(lines)
	for {
		k.begunUnder = ""
		line, err := k.readLine()
		if err != nil && !errors.Is(err, term.ErrPasteIndicator) {
			return
		}
		if utf8.RuneCountInString(line) == editorLimit {
			k.screen.Note(Note{Colour: Red, Mark: "!", Text: fmt.Sprintf("Not sent: a typed line is cut off at %d characters.", editorLimit)})
			continue
		}
		select {
		case lines <- Entry{strings.ReplaceAll(line, string(pastedNewline), "\n"), k.begunUnder}:
		case <-ctx.Done():
			return
		}
	}
}

// readLine holds the screen, except while it waits for a key.
func (k *keyboard) readLine() (string, error) {
	k.screen.mu.Lock()
	defer k.screen.mu.Unlock()
	if k.screen.keyboard != k {
		return "", io.EOF
	}
	return k.editor.ReadLine()
}

// Read gives the editor one character. It is called under readLine, and releases the screen while it waits.
func (k *keyboard) Read(buffer []byte) (int, error) {
	k.setEntering(false)
	k.screen.mu.Unlock()
	key, _, err := k.keys.ReadRune()
	k.screen.mu.Lock()
	if err != nil || k.screen.keyboard != k {
		return 0, io.EOF
	}
	k.begunUnder = cmp.Or(k.begunUnder, k.prompt)
	k.recent += string(key)
	k.recent = k.recent[max(len(k.recent)-len(pasteStart), 0):]
	k.pasting = k.recent == pasteStart || k.pasting && k.recent != pasteEnd
	newline := key == '\r' || key == '\n'
	if newline && k.pasting {
		key = pastedNewline
	} else {
		k.setEntering(newline)
	}
	return copy(buffer, string(key)), nil
}

func (k *keyboard) setEntering(entering bool) {
	if k.entering != entering {
		k.entering = entering
		k.screen.draw()
	}
}
