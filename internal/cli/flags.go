package cli

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// errEmpty refuses what is most likely an unset variable. Taken as the
// default, it would aim the command at something else.
var errEmpty = errors.New("it is empty")

// textFlag is a flag's value that may not be empty.
type textFlag struct {
	value *string
	kind  string
	utf8  bool
}

func (f *textFlag) Set(text string) error {
	if text == "" {
		return errEmpty
	}
	if f.utf8 && !utf8.ValidString(text) {
		return errors.New("it is not UTF-8")
	}
	*f.value = text
	return nil
}

func (f *textFlag) String() string { return *f.value }
func (f *textFlag) Type() string   { return f.kind }

// listFlag collects a repeated flag byte for byte.
type listFlag struct {
	values *[][]byte
	kind   string
}

func (f *listFlag) Set(text string) error {
	if text == "" {
		return errEmpty
	}
	*f.values = append(*f.values, []byte(text))
	return nil
}

func (f *listFlag) String() string { return "" }
func (f *listFlag) Type() string   { return f.kind }

// GetSlice tells cobra's completion that the flag may be given again.
func (f *listFlag) GetSlice() []string { return nil }

// choiceFlag is one of a few words, in any letter case.
type choiceFlag struct {
	choices []string
	choose  func(string)
}

func (f *choiceFlag) Set(text string) error {
	text = strings.ToLower(text)
	if !slices.Contains(f.choices, text) {
		return errors.New("give one of: " + strings.Join(f.choices, ", "))
	}
	f.choose(text)
	return nil
}

func (f *choiceFlag) String() string { return "" }
func (f *choiceFlag) Type() string   { return strings.Join(f.choices, "|") }

func addChoice(command *cobra.Command, name, usage string, choices []string, choose func(string)) {
	command.Flags().Var(&choiceFlag{choices, choose}, name, usage)
	completeWith(command, name, choices...)
}

func completeWith(command *cobra.Command, flag string, choices ...string) {
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// timeoutFlag is a duration in milliseconds.
type timeoutFlag uint64

func (f *timeoutFlag) Set(text string) error {
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return errors.New("give seconds, or a duration such as 90s or 1h30m")
	}
	// Rounding down could give zero, which means never.
	*f = timeoutFlag(math.Ceil(float64(duration) / float64(time.Millisecond)))
	return nil
}

func (f *timeoutFlag) String() string { return strconv.FormatUint(uint64(*f), 10) }
func (f *timeoutFlag) Type() string   { return "DURATION" }

// nearestFlag words a suggestion for a mistyped flag, or returns "".
func nearestFlag(command *cobra.Command, err error) string {
	const maxSlips = 2
	var unknown *pflag.NotExistError
	if !errors.As(err, &unknown) || unknown.GetSpecifiedShortnames() != "" {
		return ""
	}
	suggestion, fewest := "", maxSlips+1
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if slips := levenshtein.ComputeDistance(unknown.GetSpecifiedName(), flag.Name); slips < fewest && !flag.Hidden {
			suggestion, fewest = "; did you mean --"+flag.Name+"?", slips
		}
	})
	return suggestion
}
