// Package render turns the daemon's answers into text and JSON. It does no I/O of its own.
package render

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/text/termsafe"
)

// Count returns "1 change" or "1,200 changes".
func Count[N int | uint32 | uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

func number[N int | uint32 | uint64](n N) string {
	digits := strconv.FormatUint(uint64(n), 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func size(bytes uint64) string {
	if bytes < 1024 {
		return fmt.Sprintf("%d B", bytes)
	}
	const units = "KMGTPE"
	value, unit := float64(bytes)/1024, 0
	for ; value >= 1024; unit++ {
		value /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", value, units[unit])
}

// Name makes a path safe to print.
func Name(path []byte) string { return termsafe.Name(string(path)) }

// Lines makes text safe to print, and keeps its lines and tabs.
func Lines(text string) string {
	var out strings.Builder
	for {
		end := strings.IndexAny(text, "\t\n")
		if end < 0 {
			return out.String() + termsafe.Line(text)
		}
		out.WriteString(termsafe.Line(text[:end]))
		out.WriteByte(text[end])
		text = text[end+1:]
	}
}

// Word turns an enum's name into its word: STEP_KIND_APPLY into apply.
func Word(value fmt.Stringer, prefix string) string {
	return strings.ToLower(strings.TrimPrefix(value.String(), prefix))
}

// optionalWord is Word, but "" for an enum that is not set.
func optionalWord(value fmt.Stringer, prefix string) string {
	return strings.TrimPrefix(Word(value, prefix), "unspecified")
}

func localTime(unixMS int64) string { return time.UnixMilli(unixMS).Format(time.DateTime) }

func jsonTime(unixMS int64) string { return time.UnixMilli(unixMS).UTC().Format(time.RFC3339) }

func optionalTime(unixMS int64) any {
	if unixMS == 0 {
		return nil
	}
	return jsonTime(unixMS)
}
