#compdef atoll
# Completion of atoll for zsh. To load it, after compinit: eval "$(atoll completion zsh)"

_atoll() {
	local -a lines
	lines=("${(@f)$(${~words[1]} __complete "${(@)words[2,CURRENT]}" 2>/dev/null)}")
	if [[ $lines[1] == files ]]; then
		compset -P '-*='
		_files
	else
		shift lines
		lines=("${(@)lines/$'\t'/:}")
		_describe atoll lines
	fi
}

if [[ $funcstack[1] == _atoll ]]; then
	_atoll "$@" # loaded from $fpath
else
	compdef _atoll atoll
fi
