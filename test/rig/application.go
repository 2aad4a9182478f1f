package rig

import (
	"path/filepath"
)

const (
	bootPOM            = "test/fixtures/boot/pom.xml"
	applicationSources = "test/fixtures/src/application/"
)

// Application is a program around the file that `redeliver init --handler` writes, with stock client settings.
// It fails a message as Message.Failing says, and otherwise sends three lines to Done.
type Application struct {
	// Framework is "camel" or "spring". Plain leaves Spring Boot out, for Camel on Classic.
	Framework string
	Plain     bool
	// HandlerDir holds the handler, in the package example.
	HandlerDir string
	// First and Second are what it consumes.
	First, Second, Done string
}

// Start compiles the application, and runs it until t ends.
func (a Application) Start(t TB, b *Broker) *Process {
	t.Helper()
	handlerDir, err := filepath.Rel(Root(), a.HandlerDir)
	must(t, err)
	sources := []string{handlerDir, applicationSources + "common", applicationSources + a.Framework}
	var classPath string
	if a.Plain {
		classPath = compile(t, append(sources, applicationSources+"plain"), jars(t, camelPOM))
	} else {
		libraries := jars(t, bootPOM, "-P"+a.Framework+","+string(b.Kind))
		classPath = compile(t, append(sources, applicationSources+"boot"), libraries)
	}
	args := append(jvmFlags(false, classPath),
		"-Dfirst="+a.First, "-Dsecond="+a.Second, "-Ddone="+a.Done, "-Durl="+b.JMSURL,
		"-Dspring.activemq.broker-url="+b.JMSURL, "-Dspring.activemq.pool.enabled=true",
		"-Dorg.apache.activemq.SERIALIZABLE_PACKAGES=java.lang",
		"-Dspring.artemis.broker-url="+b.JMSURL, "-Dspring.artemis.pool.enabled=true",
		"-Dlogging.exception-conversion-word=%.-300ex{1}", "example.Main")
	return StartProcess(t, Command{
		Name: a.Framework + " application", Path: "java", Args: args, Dir: t.TempDir(),
		Ready: func(p *Process) bool { return p.Logged("application is ready") },
	})
}
