package catalog_test

import (
	"regexp"
	"strings"
	"testing"

	"graph/catalog"
)

func TestPortableNamesAreAcceptedUniqueAndReversible(t *testing.T) {
	long := "s__" + strings.Repeat("x", 40)
	var tools []*catalog.Definition
	for _, name := range []string{"s__a_b", "s__a.b", "s__a/b", "s__é", long + "1" + long, long + "2" + long, "s__id_0123456789"} {
		tools = append(tools, &catalog.Definition{Name: name})
	}
	all, accepted := catalog.New(catalog.Static("s", tools...)), regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	for _, tool := range tools {
		name := catalog.PortableName(tool.Name)
		if !accepted.MatchString(name) || accepted.MatchString(tool.Name) != (name == tool.Name) {
			t.Errorf("%s became %s", tool.Name, name)
		}
		if back := all.RealName(t.Context(), name); back != tool.Name {
			t.Errorf("%s became %s, and that %s", tool.Name, name, back)
		}
	}
	// Clients keep permissions under these names.
	if got := catalog.PortableName("s__a.b"); got != "s__a_b_f7700fdea3" {
		t.Errorf("got %s", got)
	}
}
