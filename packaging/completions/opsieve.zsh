#compdef opsieve

local -a before answers
before=("${(@Q)words[2,CURRENT-1]}")
compset -P 1 '--[^=]#=' && before+=("${IPREFIX%=}")
answers=(${(f)"$(${(Q)~words[1]} --complete "${before[@]}" "$PREFIX" 2>/dev/null)"})

if (( $#answers )) && [[ $PREFIX != *: ]]; then
  compadd -S '' -- ${(M)answers:#*:}  # a file follows python:
  compadd -- ${answers:#*:}
else
  compset -P 1 '*:'
  _files
fi
