package setup

import "strings"

// Result is a client's config.
type Result struct {
	Target   string   `json:"target"`
	Address  string   `json:"address"`
	Dir      string   `json:"dir"` // what the files' paths are relative to; "" is any folder
	Files    []File   `json:"files"`
	Patches  []Patch  `json:"patches"`
	Notes    []Note   `json:"notes"`
	Warnings []string `json:"warnings"`

	// Main is the one file that the client's config may be redirected to. It is empty if there is none.
	Main File `json:"-"`
	// Server is what people call that which is at Address.
	Server string `json:"-"`

	// instance keeps its files apart from those of the target's other results in one folder.
	instance string

	// A target may look at the folder before and after [Result.Write] writes to it.
	adaptToDir func(last *record) []File
	review     func() (warnings []string)
}

// name is what the result's files are called after.
func (r *Result) name() string { return strings.TrimSuffix(r.Target+"-"+r.instance, "-") }

// File is what Atoll needs in one of a client's files.
type File struct {
	Path    string `json:"path"` // relative, with slashes
	Content string `json:"content"`

	// implied is what the client takes the file to hold while there is none.
	implied string

	// handedOver are resources that stay in the file as the user's, each with the fields that it gains.
	handedOver string
}

// Note is a step that is left to the user.
type Note struct {
	Text string `json:"text"`
	Code string `json:"code,omitempty"` // a command or lines of config, to copy
}
