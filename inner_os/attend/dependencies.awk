# Reads "COMMIT:path:line" and then "path:line", and prints the packages that only the latter name.
function name(s) {
    sub(/^[ \t"']+/, "", s)
    if (!match(s, /^[@A-Za-z0-9][-@A-Za-z0-9_.\/]*/)) return
    if (s !~ /^[a-z+]+:\/\//) s = substr(s, 1, RLENGTH)
    s = tolower(s); gsub(/[_.]/, "-", s)
    if (old) had[s]; else has[s] = file
}
function strings(s, keys) {
    while (match(s, /"[^"]*"[ \t]*:?|'[^']*'/)) {
        word = substr(s, RSTART, RLENGTH); s = substr(s, RSTART + RLENGTH)
        if (!keys || word ~ /:$/) name(word)
    }
}
function json() {
    while (match(text, /"([a-zA-Z]*[dD]ependencies|require|require-dev)"[ \t]*:[ \t]*[{][^}]*/)) {
        part = substr(text, RSTART, RLENGTH); text = substr(text, RSTART + RLENGTH)
        sub(/^[^{]*/, "", part); strings(part, 1)
    }
    text = ""
}
{
    sub(/\r$/, ""); was = sub("^" base ":", ""); path = $0; sub(/:.*/, "", path)
    if (path != file || was != old) { json(); file = path; old = was; table = ""; open = 0 }
    $0 = substr($0, length(path) + 2)
}
file ~ /json$/ { text = text $0; next }
{ sub(/(^|[ \t])#.*/, "") }
file ~ /\.(txt|in)$/ { sub(/^-e +/, ""); name($0); next }
file ~ /go\.mod$/ { sub(/^require /, ""); if ($2 ~ /^v[0-9]/ && !/indirect/) name($1); next }
file ~ /Gemfile$|gemspec$/ { if (sub(/^[ \t]*(gem|[a-z]+\.add_[a-z_]*dependency)[ (]+/, "")) name($0); next }
file ~ /proj$/ { if (sub(/.*<PackageReference[^>]* Include=/, "")) name($0); next }
file ~ /pom\.xml$/ {
    if (/<dependency>/) open = 1
    if (open && sub(/.*<artifactId>/, "")) { sub(/<.*/, ""); name($0); open = 0 }
    next
}
file ~ /gradle/ {
    if (sub(/^[ \t]*[a-zA-Z]*([iI]mplementation|[aA]pi|Only|Processor)[ (]+/, "")) { sub(/:/, "/"); name($0) }
    next
}
!open && /^\[/ || file ~ /cfg$/ && /^\[/ {
    table = $1; open = 0
    if (table ~ /dependencies\./) { sub(/.*dependencies\./, ""); name($0); table = "" }
    next
}
file ~ /cfg$/ {
    if (/^[^ \t]/) { open = /^[a-z]+_require/ || table ~ /extras_require/; sub(/^[^=]*=/, "") }
    if (open) name($0)
    next
}
!open && (/(dependencies|_requires?)[ \t]*=[ \t]*\[/ || table ~ /optional-dependencies|dependency-groups/ && /=/) {
    open = 1; sub(/^.*(dependencies|_requires?)[ \t]*=|^[^="]*=/, "")
}
open { strings($0, 0); gsub(/"[^"]*"|'[^']*'/, ""); open = !/\]/; next }
table ~ /dependencies\]|^\[(dev-)?packages\]/ && /^[-A-Za-z0-9_."]+[ \t]*=/ { sub(/\.workspace/, ""); name($0) }
END { json(); for (s in has) if (!(s in had)) print has[s] ": " s }
