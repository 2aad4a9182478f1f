package rig

import "path/filepath"

var camelPOMs = map[int]string{3: "test/fixtures/camel3/pom.xml", 4: camelPOM}

// CamelFlags returns the flags of a JVM that has this major version of Camel on its class path.
func CamelFlags(t TB, version int) []string {
	t.Helper()
	return jvmFlags(false, filepath.Join(jars(t, camelPOMs[version]), "*"))
}
