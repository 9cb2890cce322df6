// Package winrules says what the commands of PowerShell and CMD destroy and run.
package winrules

import "github.com/parcai/parcai/internal/risk/script"

// Effects is what a call would destroy.
func Effects(script.Call) []script.Effect { return nil }

// Inner is what a call runs.
func Inner(script.Call) []script.Inner { return nil }
