# Completion of atoll for fish. To load it: atoll completion fish | source

function __atoll_ask
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -e words[1]
    $program __complete $words "$current" 2>/dev/null
end

function __atoll_wants_files
    set -l lines (__atoll_ask)
    test "$lines[1]" = files
end

complete -c atoll -f -a '(__atoll_ask | tail -n +2)'
complete -c atoll -n __atoll_wants_files -F
