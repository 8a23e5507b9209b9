# Joins its own streams to a container's named pipes: join PIPES
# It runs in the attendant's container, where a job cannot signal it, and prints a line once the pipes have no name.
exec 3>"$1.in" && echo >&3 && exec 4<"$1.out" 5<"$1.err" && rm "$1".* || exit
echo
cat <&0 >&3 2>/dev/null &
input=$!
exec 3>&-
cat <&5 >&2 &
cat <&4
wait $!
kill $input 2>/dev/null
