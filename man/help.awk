# Turns a command's --help into the option lists of its manual page, so that each option is described once.
# usage: COMMAND --help | awk -f help.awk - PAGE.in
function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    return "\\&" text
}

function add(text) {
    options = options text "\n"
}

FILENAME != "-" {
    sub(/@VERSION@/, version)
    printf "%s", $0 == "@OPTIONS@" ? options : $0 "\n"
    next
}

/^Examples:/ { is_done = 1 }
is_done || /^(Usage:|       [a-z])/ { next }

/^[A-Z].*:$/ {
    add(".SS " substr($0, 1, length($0) - 1))
    next
}

# The descriptions start in one column, which the first of them gives.
/^  / {
    if (!column)
        column = match($0, /[^ ]  +[^ ]/) + RLENGTH - 1
    head = substr($0, 1, column - 1)
    text = substr($0, column)
    if (head !~ / $/ || length($0) < column || (head ~ /[^ ] $/ && text ~ /^[A-Z[]/ && text !~ /^[A-Z]* [a-z]/)) {
        head = $0
        text = ""
    }
    gsub(/^ +| +$/, "", head)
    if (head != "")
        add(".TP\n\\fB" escaped(head) "\\fR")
    if (text != "")
        add(escaped(text))
}
