# Completion of atoll for bash. To load it: eval "$(atoll completion bash)"

_atoll() {
	local word glue= words=() line
	# Bash parts words at = and :, as in --for=FILE and HOST:PORT.
	for word in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
		if [[ $glue || $word == [=:] ]]; then
			words[${#words[@]} - 1]+=$word
		else
			words+=("$word")
		fi
		glue=
		[[ $word == [=:] ]] && glue=1
	done

	COMPREPLY=()
	{
		IFS= read -r line
		[[ $line == files ]] && return
		compopt +o default 2>/dev/null # bash 3 has none, and offers files where nothing else fits
		while IFS=$'\t' read -r word line; do
			COMPREPLY+=("${word#*=}")
		done
	} <<<"$("${1/#\~/$HOME}" __complete "${words[@]:1}" 2>/dev/null)"
}

complete -o default -F _atoll atoll
