package clone

import (
	"testing"
	"time"
)

func TestSurvey(t *testing.T) {
	// The top folder is root's, and tests run as another user.
	foreign := []*area{{path: "/", prefix: "."}}
	begun := startSurvey(foreign, 0)
	if begun.running.Wait(); begun.finding() == "" {
		t.Error("another user's folder was not found")
	}
	begun.stop()

	waiting := startSurvey(foreign, 24*time.Hour)
	if waiting.stop(); waiting.finding() != "" {
		t.Error("it did not wait")
	}

	broken := startSurvey([]*area{nil, foreign[0]}, 0)
	if broken.running.Wait(); broken.finding() != "" {
		t.Error("it went on after a panic")
	}
	broken.stop()
}
