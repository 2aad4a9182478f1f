package main

import (
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"redeliver/redelivery"
	"redeliver/redelivery/admin"
	"redeliver/redelivery/status"
)

// webServer answers probes, scrapes and the console, on one listener across reloads.
type webServer struct {
	listener net.Listener
	server   *http.Server
	console  *admin.Console
	routes   atomic.Pointer[http.ServeMux]
}

// serve listens at once, and answers from the first call of show.
func serve(s servers, log *zap.Logger) (*webServer, error) {
	settings := s.Config
	listener, err := net.Listen("tcp", settings.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; set listen to a free address", err)
	}
	console := &admin.Console{
		Name: settings.Name, Token: settings.ConsoleToken, Loopback: listener.Addr().(*net.TCPAddr).IP.IsLoopback(),
		Secrets: []string{settings.Broker.Password, settings.Broker.Management.Password,
			settings.Redis.Password, settings.Redis.SentinelPassword},
		Mover: s.Mover, Log: log,
	}
	if why := console.Off(); why != "" {
		log.Warn("the console is off: " + why)
	} else {
		log.Info("serving the console", zap.String("url", "http://"+listener.Addr().String()))
	}

	web := &webServer{listener: listener, console: console}
	web.server = &http.Server{
		Handler: web, ErrorLog: zap.NewStdLog(log),
		ReadHeaderTimeout: 10 * time.Second, WriteTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute,
	}
	return web, nil
}

// show makes every later request be about this sidecar.
func (web *webServer) show(sidecar *redelivery.Sidecar, monitor *status.Monitor) {
	mux := admin.Probes(sidecar.Ready)
	mux.Handle("GET /metrics", admin.Metrics(sidecar.Metrics(), monitor))
	mux.Handle("/", web.console.For(monitor, sidecar.Ready).Handler())
	if web.routes.Swap(mux) == nil {
		go func() { _ = web.server.Serve(web.listener) }()
	}
}

func (web *webServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	web.routes.Load().ServeHTTP(w, r)
}

func (web *webServer) close() {
	_ = web.server.Close()
	web.console.Close()
}
