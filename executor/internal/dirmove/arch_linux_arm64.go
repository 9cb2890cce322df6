package dirmove

// plainRename is empty: arm64 has only the calls that take folders.
var plainRename []uint32
