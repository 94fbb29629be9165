package tree

import (
	"errors"
	"testing"
)

func TestALaterMountHidesAnEarlierOnesFile(t *testing.T) {
	base := remote("base", &Budget{}, "app/a", "app/b", "other")
	over := remote("over", &Budget{}, "b", "c")
	root := Assemble("made", []Mount{{From: base.Join("app"), To: "x/y"}, {From: over, To: "x/y"}, {From: base.Join("other"), To: "renamed"}})
	expectEntries(t, root, "renamed", "x")
	expectEntries(t, root.Join("x"), "y")
	expectEntries(t, root.Join("x/y"), "a", "b", "c")
	expectText(t, root.Join("x/y/a"), "base app/a")
	expectText(t, root.Join("x/y/b"), "over b")
	expectText(t, root.Join("renamed"), "base other")
}

func TestAnAssemblyHasOnlyWhatIsMounted(t *testing.T) {
	base := remote("base", &Budget{}, "app/a", "app/excluded", "beside")
	root := Assemble("made", []Mount{{From: base.Join("app"), To: ".", Excludes: func(p Path) bool { return p.Base() == "excluded" }}})
	expectEntries(t, root, "a")
	expectRefused(t, root.Join("excluded"), "made//excluded: file does not exist")
	expectRefused(t, root.Join("../beside"), "outside")
}

func TestAnAssembledFileStandsForItsOriginal(t *testing.T) {
	base := remote("base", &Budget{}, "a", "b")
	base.Tree.Host = "stranger.example"
	inner := Assemble("inner", []Mount{{From: remote("own", &Budget{}, "c"), To: "."}, {From: base, To: "x"}})
	file := Assemble("outer", []Mount{{From: inner, To: "y"}}).Join("y/x/a")
	if file.Original() != base.Join("a") || file.String() != "base//a" || file.Tree.Host != "stranger.example" {
		t.Errorf("it stands for %s, is called %s and came from %q", file.Original(), file, file.Tree.Host)
	}
	file.Use()
	if !file.Used() || !base.Join("a").Used() || base.Join("b").Used() {
		t.Error("using it does not use just its original")
	}
}

func TestAnAssemblySpendsTheBudgetOfItsParts(t *testing.T) {
	root := Assemble("made", []Mount{{From: remote("base", &Budget{opens: maxOpens}, "a"), To: "."}})
	_, text := root.Join("a").Text()
	_, list := root.List()
	if !errors.Is(text, ErrLimit) || !errors.Is(list, ErrLimit) || text.Error() != list.Error() {
		t.Errorf("got %v and %v", text, list)
	}
}
