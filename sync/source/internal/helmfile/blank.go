package helmfile

// Blank makes YAML of a Go template, and moves no byte. An action that prints a part of a line
// becomes a run of "$", and any other becomes spaces. The text of all branches stays.
func Blank(template string) string {
	text := []byte(template)
	for _, span := range action.FindAllStringIndex(template, -1) {
		from := span[0]
		to := span[1]
		filler := byte('$')
		if silent.MatchString(pipelineOf(template[from:to])) || isAlone(text[:from], text[to:]) {
			filler = ' '
		}
		copy(text[from:], filled(template[from:to], filler))
	}
	return string(text)
}

// BlankValues is [Blank] for a helmfile whose branches are no YAML together. It hides the releases' values too.
func BlankValues(template string) string { return string(withoutValues([]byte(Blank(template)))) }

// filled returns text with filler for each byte of its first line, and spaces on the others.
func filled(text string, filler byte) []byte {
	out := []byte(text)
	for i, b := range out {
		if b == '\n' || b == '\r' {
			filler = ' '
		} else {
			out[i] = filler
		}
	}
	return out
}
