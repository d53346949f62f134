# Bash completion for pdcc. It asks --help for the commands, the flags and their choices.

_pdcc() {
    local program=$1 word=$2 previous=$3 choices
    # Bash makes three words of --flag=value.
    if [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    if ((COMP_CWORD == 1)); then
        choices="--help --version $("$program" --help 2>/dev/null | sed -n 's/^  \([a-z]\+\) .*/\1/p')"
    else
        local help flag value
        help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n '/^  -/{s/^  //;s/  .*//;p}')
        while read -r flag value _; do
            if [[ $flag == "$previous" && $value ]]; then
                # A value in capitals is a placeholder, for which bash offers file names.
                choices=
                [[ $value != [[:lower:]]* ]] || choices=${value//|/ }
                break
            fi
            [[ $word != -* ]] || choices+=" $flag"
        done <<<"$help"
    fi
    mapfile -t COMPREPLY < <(compgen -W "${choices-}" -- "$word")
}

complete -o default -F _pdcc pdcc
