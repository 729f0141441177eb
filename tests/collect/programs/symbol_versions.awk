# Reads `objdump -T AGENT LIBRARY`. Prints each version of a function that would reach the wrapper of another version,
# and "compared" if the two have any function in common.
/file format/ { is_library = files++ }
!/ \.text\t/ { next }
{
    name = $NF
    version = $(NF - 1) ~ /GLIBC/ ? $(NF - 1) : ""
    is_default = !gsub(/[()]/, "", version)
}
!is_library {
    wrapper[name, version] = $1
    next
}
{
    code[name, version] = $1
    if (is_default)
        default_version[name] = version
}
function bound(name, version) {
    return (name, version) in wrapper ? wrapper[name, version] : (name, "") in wrapper ? wrapper[name, ""] : ""
}
END {
    for (key in code) {
        split(key, part, SUBSEP)
        name = part[1]
        if (bound(name, part[2]) == "" || !(name in default_version))
            continue
        print "compared"
        if (code[key] "" != code[name, default_version[name]] "" &&
            bound(name, part[2]) "" == bound(name, default_version[name]) "")
            print name "@" part[2]
    }
}
