# shellcheck shell=bash
# Completion for seqd. Commands and flags come from its own help; the rest are file names.

_seqd_streams() {
    local i
    for ((i = 2; i < ${#COMP_WORDS[@]} - 1; i++)); do
        [[ ${COMP_WORDS[i]} == -c || ${COMP_WORDS[i]} == --config ]] || continue
        [[ -f ${COMP_WORDS[i + 1]} ]] || continue
        "$1" check -c "${COMP_WORDS[i + 1]}" 2>/dev/null | sed -nE 's/^([[:alnum:]_]+), version .*/\1/p'
    done
}

_seqd() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 words=
    if ((COMP_CWORD == 1)) || [[ $previous == help ]]; then
        words="--help --version $("$program" --help | sed -nE 's/^  ([a-z]+) .*/\1/p')"
    elif [[ $word == -* ]]; then
        words=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p')
    else
        case $previous in
        --for) words='tf torch tfmd' ;;
        --to) words='flat sequence' ;;
        --log-format) words='text json' ;;
        --stream) words=$(_seqd_streams "$program") ;;
        esac
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -o bashdefault -F _seqd seqd
