package plan

// Git is what the daemon does for a sandbox's git, as far as a plan depends on it.
type Git struct {
	// Proxied says that git reaches some remote through the proxy, so that there is one on the open network too.
	Proxied bool
}

func (g Git) addTo(digest *fingerprint) { digest.add(bit(g.Proxied)) }
