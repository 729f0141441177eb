# usage: zsh type.zsh SHELL SETUP TEXT
# Types TEXT and a tab at an interactive shell, and prints the line that results.
zmodload zsh/zpty
zpty shell TERM=dumb $1
zpty -w shell "$2; echo 'is ''ready'"
zpty -r shell seen '*is ready*'
zpty -w shell "$3"$'\t\C-a'"echo 'line''=' "$'\C-e'" 'the ''end'"
zpty -r shell seen '*the end*'
zpty -d shell
print -r -- ${${seen##*line= }%% the end*}
