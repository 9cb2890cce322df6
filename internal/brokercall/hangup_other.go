//go:build !unix

package brokercall

import "os"

func awaitHangup(*os.File) bool { return false }
