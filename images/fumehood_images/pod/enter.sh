# Starts each container of a pod: enter PIPES SECONDS COMMAND...
# A node writes a container's own output to its disk and its log collectors, so the command gets named pipes instead.
read -t "$2" -r <>"$1.in" || exit
exec <"$1.in" >"$1.out" 2>"$1.err"
ulimit -c 0
unset "${!KUBERNETES_@}"
shift 2
exec "$@"
