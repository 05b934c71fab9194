# Fails if it has nothing to offer, and fish then offers the names of files.
function __opsieve_answers
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l lead ''
    if string match -qr -- '^--[^=]+=' "$typed"
        set -l halves (string split -m 1 = -- "$typed")
        set -a words $halves[1]
        set lead $halves[1]=
        set typed $halves[2]
    end
    string match -q -- '*:' "$typed"; and return 1 # a file follows python:
    $words[1] --complete $words[2..] "$typed" 2>/dev/null | string replace -r '^' -- $lead
end

complete -c opsieve -n '__opsieve_answers >/dev/null' -f -a '(__opsieve_answers)'
