function countersign_plain {
  \builtin local drop name names;
  drop=",${1#*=},";
  \builtin unset GREP_OPTIONS RIPGREP_CONFIG_PATH;
  case $drop in *,globs,* | ,all,*)
    \builtin unset GLOBIGNORE;
    if [[ -n ${ZSH_VERSION-} ]]; then
      \builtin setopt case_glob no_glob_dots no_null_glob no_csh_null_glob no_ksh_glob no_glob_subst
        no_glob_star_short no_local_options;
    else
      \builtin shopt -u dotglob nullglob nocaseglob globstar;
      \builtin shopt -s globasciiranges;
    fi;;
  esac;
  if [[ $drop == ,all,* ]]; then
    \builtin unset CDPATH IFS POSIXLY_CORRECT BASH_COMPAT BASH_ENV TAR_OPTIONS UNZIP UNZIPOPT;
    if [[ -n ${ZSH_VERSION-} ]]; then
      \builtin emulate -R zsh;
      \builtin setopt no_aliases no_bare_glob_qual no_equals;
      READNULLCMD=cat;
      names=(${(k)functions});
    else
      \builtin set +aefkuvxCEHPT -B +o pipefail +o posix;
      \builtin shopt -u expand_aliases cdable_vars extdebug extglob failglob inherit_errexit lastpipe
        localvar_inherit localvar_unset nocasematch xpg_echo;
      [[ -n ${2-} ]] ||
        { \builtin compgen -A function && ! \builtin compgen -A function -X countersign_plain; } >/dev/null ||
        names=($(\builtin declare -F));
    fi;
  else
    \builtin eval "names=(${drop//[^a-z0-9_]/ })";
  fi;
  for name in ${names[@]+"${names[@]}"}; do
    \builtin unalias -- "$name";
    [[ -n ${2-} ]] && \builtin continue;
    case $name in grep | find | rg)
      [[ $drop == *,$name,* && $(\builtin typeset -f "$name") == *ARGV0=* ]] && \builtin continue;;
    esac;
    \builtin unset -f -- "$name";
  done;
  \builtin return 0;
} 2>/dev/null;
countersign_mark='countersign_plain --drop=[a-z0-9_,]+';
if [[ -n ${COUNTERSIGN_PLAIN-} ]]; then
  countersign_plain "=$COUNTERSIGN_PLAIN" || \builtin exit 97;
  \builtin unset COUNTERSIGN_PLAIN;
elif [[ ${BASH_EXECUTION_STRING-}${ZSH_EXECUTION_STRING-} =~ $countersign_mark ]]; then
  countersign_plain "${BASH_REMATCH-$MATCH}" early || \builtin true;
fi
