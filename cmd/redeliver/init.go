package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"redeliver/config"
	"redeliver/redelivery/handler"
	"redeliver/redelivery/report"
)

func newInitCommand() *cobra.Command {
	var starter config.Starter
	var java handler.File
	cmd := &cobra.Command{
		Use:   "init [QUEUE...]",
		Short: "Write a starting configuration, and the application's error handler",
		Long: `Write a commented starting configuration to redeliver.yaml, or to the file named with -c.

With --handler, also write ` + handler.FileName + ` beside it. If the configuration exists and no queue is named,
write only the handler, for the queues listed there. No file is ever overwritten.`,
		Example: `  redeliver init orders payments --handler spring --package com.example.shop
  redeliver init 'mail.>' --broker tcp://mq:61616 --redis redis://cache:6379/0`,
		RunE: func(cmd *cobra.Command, queues []string) error {
			starter.Queues, starter.ByHandler = queues, cmd.Flags().Changed("handler")
			path, _ := configPath(cmd)
			files, err := startingFiles(path, starter, java)
			if err != nil {
				return usageError{err}
			}
			if err := createFiles(files); err != nil {
				return err
			}
			for _, file := range files {
				fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s.%s\n", report.Printable(file.path), file.remark)
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "Next: `redeliver check`, then `redeliver doctor`.")
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&starter.Name, "name", "", "prefix of the Redis keys, one for each broker (default random)")
	flags.StringVar(&starter.Broker, "broker", "tcp://localhost:61616", "the broker's `URL`")
	flags.StringVar(&starter.Redis, "redis", "redis://localhost:6379/0", "Redis's `URL`")
	flags.StringVar(&java.Framework, "handler", "", "write the error handler for this `framework`: camel or spring")
	flags.StringVar(&java.Package, "package", "example", "the handler's Java `package`: that of your main class")
	return cmd
}

// newFile is a file to create, and what to tell the user about it.
type newFile struct {
	path    string
	content []byte
	mode    fs.FileMode
	remark  string
}

func startingFiles(path string, starter config.Starter, java handler.File) ([]newFile, error) {
	if _, err := os.Stat(path); err == nil && starter.ByHandler && len(starter.Queues) == 0 {
		settings, err := config.Load(path)
		if err != nil {
			return nil, err
		}
		source, err := handlerFile(path, settings, java)
		return []newFile{source}, err
	}
	content, secret, err := starter.Render()
	if err != nil {
		return nil, err
	}
	file := newFile{path: path, content: content, mode: 0o644}
	if secret {
		file.mode, file.remark = 0o600, " It holds a password, so only you can read it."
	}
	if !starter.ByHandler {
		return []newFile{file}, nil
	}
	settings, err := config.Parse(path, content)
	if err != nil {
		return nil, err
	}
	source, err := handlerFile(path, settings, java)
	return []newFile{file, source}, err
}

func handlerFile(configPath string, settings *config.Config, java handler.File) (newFile, error) {
	java.Intake, java.Queues = settings.Layout.Intake, settings.Queues.Patterns()
	content, err := java.Render()
	remark := " Move it beside your application's main class, in the same package."
	if !settings.ByHandler {
		const next = "\nOnce the application runs with it, set `failures: handler` in %s."
		remark += fmt.Sprintf(next, report.Printable(configPath))
	}
	return newFile{filepath.Join(filepath.Dir(configPath), handler.FileName), content, 0o644, remark}, err
}

// createFiles creates all or none.
func createFiles(files []newFile) error {
	for i, file := range files {
		if err := createFile(file.path, file.content, file.mode); err != nil {
			for _, created := range files[:i] {
				err = errors.Join(err, os.Remove(created.path))
			}
			return err
		}
	}
	return nil
}

func createFile(path string, content []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists, and is unchanged: edit it, move it, or name another place with -c", path)
	}
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
