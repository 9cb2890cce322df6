// Webprobe is the network client of the tests, as a Go program would be written.
// It is apart from probe, which every test copies, because of its size.
package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"golang.org/x/net/websocket"
)

var probes = map[string]func(args []string) error{
	// get URL TOKEN prints a page.
	"get": func(args []string) error {
		request, err := http.NewRequest(http.MethodGet, args[0], nil)
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+args[1])
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		_, err = io.Copy(os.Stdout, response.Body)
		return err
	},
	// websocket URL TOKEN MESSAGE... prints the answer to each message before it sends the next.
	"websocket": func(args []string) error {
		config, err := websocket.NewConfig(args[0], args[0])
		if err != nil {
			return err
		}
		config.Header.Set("Authorization", "Bearer "+args[1])
		socket, err := websocket.DialConfig(config)
		if err != nil {
			return err
		}
		for _, message := range args[2:] {
			if err := websocket.Message.Send(socket, message); err != nil {
				return err
			}
			if err := websocket.Message.Receive(socket, &message); err != nil {
				return err
			}
			fmt.Println(message)
		}
		return socket.Close()
	},
	// datagram ADDRESS TEXT prints the answer.
	"datagram": func(args []string) error {
		socket, err := net.Dial("udp", args[0])
		if err != nil {
			return err
		}
		_ = socket.SetDeadline(time.Now().Add(5 * time.Second))
		if _, err := io.WriteString(socket, args[1]); err != nil {
			return err
		}
		_, err = io.CopyN(os.Stdout, socket, int64(len(args[1])))
		return err
	},
	// lookup SERVER NAME asks that name server and no other.
	"lookup": func(args []string) error {
		resolver := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("udp", args[0])
		}}
		addresses, err := resolver.LookupIP(context.Background(), "ip4", args[1])
		fmt.Println(addresses)
		return err
	},
}

func main() {
	if len(os.Args) < 4 || probes[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: webprobe NAME ARG ARG...")
		os.Exit(2)
	}
	if err := probes[os.Args[1]](os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "webprobe:", err)
		os.Exit(1)
	}
}
