# shellcheck shell=bash
# Completion for bash. Where this offers nothing, bash offers the names of files.
_opsieve() {
  # COMP_WORDS is also split at : and =, so the words come from the line. The dot keeps an empty last word.
  local words word typed answer
  # shellcheck disable=SC2162  # a backslash may escape a space
  IFS=$' \t\n' read -a words <<<"${COMP_LINE:0:COMP_POINT}."
  word=${words[-1]%.}
  typed=$word
  unset 'words[-1]'
  if [[ $word == --*=* ]]; then
    words+=("${word%%=*}")
    typed=${word#*=}
  fi

  COMPREPLY=()
  while read -r answer; do
    [[ $answer == *: && $answer == "$typed" ]] && continue # a file follows python:
    answer=${word%"$typed"}$answer
    COMPREPLY+=("${answer:${#word}-${#2}}") # bash replaces $2, which may be only the end of the word
  done < <("${1/#\~/$HOME}" --complete "${words[@]:1}" "$typed" 2>/dev/null)
  if [[ ${COMPREPLY[*]} == *: ]]; then compopt -o nospace; fi
}

complete -o default -F _opsieve opsieve
