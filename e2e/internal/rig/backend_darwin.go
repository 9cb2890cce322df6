package rig

// imposeBackend has nothing to choose from.
func imposeBackend() error { return nil }
