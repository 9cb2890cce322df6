package executor

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

func init() {
	// say prints the answer to a message.
	probes["say"] = func(args []string) error {
		conn, err := net.Dial(args[0], args[1])
		if err != nil {
			return err
		}
		check(conn.SetDeadline(time.Now().Add(30 * time.Second)))
		if _, err := conn.Write([]byte("hello")); err != nil {
			return err
		}
		answer := make([]byte, 100)
		n, err := conn.Read(answer)
		fmt.Printf("%s ", answer[:n])
		return err
	}
	probes["send-unconnected"] = func(args []string) error {
		_, err := must(net.ListenPacket("udp4", ":0")).WriteTo([]byte("hello"), must(net.ResolveUDPAddr("udp4", args[0])))
		return err
	}
	probes["raw-socket"] = func([]string) error {
		_, packet := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW, 0)
		if _, raw := unix.Socket(unix.AF_INET, unix.SOCK_RAW, unix.IPPROTO_ICMP); raw == nil {
			return nil
		}
		return packet
	}
	// serve echoes what it has read to the end. It stops listening at its first
	// input, and exits at the end of input.
	probes["serve"] = func(args []string) error {
		listener, err := net.Listen(args[0], args[1])
		if err != nil {
			return err
		}
		fmt.Println("listening")
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				go func() {
					defer conn.Close()
					if all, err := io.ReadAll(conn); err == nil {
						_, _ = conn.Write(all)
					}
				}()
			}
		}()
		_, _ = os.Stdin.Read(make([]byte, 1))
		err = listener.Close()
		_, end := io.ReadAll(os.Stdin)
		return errors.Join(err, end)
	}
}
