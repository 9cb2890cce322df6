package risk

// Analyze says what a command would destroy.
func Analyze(Request) Report {
	return Report{Verdict: Review, Unparsed: "no parser is connected yet", Targets: []string{"/"}}
}

// Commands lists the commands in a request, and reports whether those are all of them.
func Commands(Request) (commands []Command, complete bool) { return nil, false }
