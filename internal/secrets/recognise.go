package secrets

// keyLike is neither a path, a URL nor a pattern.
var keyLike = anchored(`\w[\w+/=.-]*(?::[\w+=.-]+)?$`)

// InValue reports whether a stored setting holds a secret, going by the form of its
// value. The key can only explain a value that looks random, as "commit" does.
func InValue(key, value string) bool {
	e := named(key, literal(value, 0, len(value)))
	return len(shapes(e)) > 0 || len(parameters(e)) > 0 || isAuthorization(value) || keyLike().MatchString(value) && isUnlabelledKey(e)
}

// IsGenerated reports a word whose letters and digits are mixed as no name mixes them.
func IsGenerated(word string) bool {
	changes := 0
	for i := 1; i < len(word); i++ {
		if isUpper(word[i]) && isLower(word[i-1]) {
			changes++
		}
	}
	// A short token may have no digit.
	const bytesPerChange = 5
	return isGenerated(word) || changes*bytesPerChange >= len(word)
}
