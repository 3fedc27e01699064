package plugin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/plugin/terminal"
	"github.com/offstage-dev/offstage/wire"
)

// format is the value of --output. The empty one is for people.
type format string

const (
	// formatJSON is one record, or a line for each chunk where a command has no record to end with.
	formatJSON format = "json"
	// formatChunks is a line of JSON for each chunk of a run.
	formatChunks format = "chunks"
)

// formatFlag takes the formats that one command has.
type formatFlag struct {
	value   *format
	allowed []string
}

func (f formatFlag) String() string { return string(*f.value) }
func (f formatFlag) Type() string   { return "format" }

func (f formatFlag) Set(text string) error {
	text = strings.ToLower(text)
	if !slices.Contains(f.allowed, text) {
		return fmt.Errorf("must be %s", strings.Join(f.allowed, " or "))
	}
	*f.value = format(text)
	return nil
}

func (a *app) bindOutput(cmd *cobra.Command, more ...string) {
	allowed := append([]string{string(formatJSON)}, more...)
	cmd.Flags().VarP(formatFlag{&a.output, allowed}, "output", "o", "Print "+strings.Join(allowed, " or "))
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
}

func indented(value json.RawMessage) string {
	var text bytes.Buffer
	if err := json.Indent(&text, value, "", "  "); err != nil {
		return terminal.Clean(string(value))
	}
	return string(terminal.EscapeJSON(text.Bytes()))
}

func printJSON[T any](value T) error {
	_, err := fmt.Println(indented(jsonvalue.Encode(value)))
	return err
}

func printJSONLine[T any](value T) error {
	_, err := os.Stdout.Write(append(terminal.EscapeJSON(jsonvalue.Encode(value)), '\n'))
	return err
}

// printText prints others' text, and ends its last line.
func printText(text string) error {
	_, err := fmt.Println(strings.TrimSuffix(terminal.Clean(text), "\n"))
	return err
}

// remark tells the user something on standard error.
func remark(format string, args ...any) {
	fmt.Fprintln(os.Stderr, terminal.Clean(fmt.Sprintf(format, args...)))
}

// printTable prints rows as kubectl get does.
func printTable(rows [][]string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = oneLine.Replace(terminal.Clean(cell))
		}
		_, _ = io.WriteString(table, strings.Join(row, "\t")+"\n")
	}
	return table.Flush()
}

var oneLine = strings.NewReplacer("\n", " ", "\t", " ")

// brief returns the start of a value, for a line that has little room.
func brief(value json.RawMessage) string {
	return terminal.Line(jsonvalue.Head(jsonvalue.Text(value), 1024), 100)
}

func age(at wire.Time) string { return duration.HumanDuration(time.Since(at.Time)) }

// span is the time between two instants, of which the second may be yet to come.
func span(from, to wire.Time) string {
	if from.IsZero() {
		return ""
	} else if to.IsZero() {
		return age(from)
	}
	if took := to.Sub(from.Time); took < 10*time.Second {
		return fmt.Sprintf("%.1fs", took.Seconds())
	}
	return duration.HumanDuration(to.Sub(from.Time))
}

var bareWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellJoin quotes words so that a command is safe to paste, whoever chose the names in it.
func shellJoin(words []string) string {
	for i, word := range words {
		if !bareWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// report says what a request did, unless it failed.
func report[Record any](output format, record Record, line string, err error) error {
	if err != nil {
		return err
	} else if output != "" {
		return printJSON(record)
	}
	return printText(line)
}
