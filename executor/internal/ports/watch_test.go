package ports

import (
	"net/netip"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestWatcherLooksOnlyForAReason(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var listening []netip.AddrPort
		looks := 0
		// set also returns how often the ports were listed since its last call.
		set := func(addresses ...netip.AddrPort) (n int) {
			mu.Lock()
			defer mu.Unlock()
			listening, n, looks = addresses, looks, 0
			return n
		}
		w := NewWatcher(func() ([]netip.AddrPort, error) {
			mu.Lock()
			defer mu.Unlock()
			looks++
			return listening, nil
		})
		next := make(chan []uint16)
		go func() { next <- w.Next(nil) }()
		w.Listening()
		time.Sleep(time.Minute)
		set()
		w.Doubt()
		time.Sleep(time.Hour)
		if n := set(); n != 0 {
			t.Errorf("looked %d times while nothing listened", n)
		}

		w.Listening()
		time.Sleep(300 * time.Millisecond)
		set(netip.MustParseAddrPort("[::]:8080"), netip.MustParseAddrPort("0.0.0.0:8080"))
		if got := <-next; !slices.Equal(got, []uint16{8080}) {
			t.Errorf("a listen that took effect late gave %v", got)
		}

		go func() { next <- w.Next([]uint16{8080}) }()
		time.Sleep(time.Minute)
		if n := set(); n > 70 {
			t.Errorf("looked %d times in a minute", n)
		}
		if got := <-next; len(got) != 0 {
			t.Errorf("a quiet close gave %v", got)
		}
	})
}
