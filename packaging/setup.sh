# shellcheck shell=bash
# Makes the environment and fetches QCustomPlot, both into the user's cache folder. Sourced by packaging/dev.
#
# Each step records its success last, so a step that was interrupted runs again and a finished one is skipped.

cache=${SPANLIGHT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/spanlight}
[[ $cache == /* ]] || cache=$PWD/$cache
prefix=$cache/env
installed_specs=$prefix/spanlight-specs.txt
environment_file=$(dirname "${BASH_SOURCE[0]}")/environment.yml
micromamba_release=${SPANLIGHT_MICROMAMBA_RELEASE:-https://github.com/mamba-org/micromamba-releases/releases/latest/download}

say() { printf 'dev: %s\n' "$*" >&2; }
die() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null; }

# Prints the entries of one top-level list of environment.yml.
environment_list() {
  sed -n "/^$1:/,/^[a-z]/ { s/ *#.*//; s/^ *- *//p; }" "$environment_file"
}

environment_is_current() {
  [[ -f $installed_specs && $(<"$installed_specs") == "$(environment_list dependencies)" ]]
}

download() {
  if have curl; then
    curl --fail --location --progress-bar --output "$2" "$1"
  elif have wget; then
    wget --quiet --show-progress --output-document "$2" "$1"
  elif have python3; then
    python3 -c 'import sys, urllib.request; urllib.request.urlretrieve(*sys.argv[1:])' "$1" "$2"
  else
    say "downloading needs curl, wget or python3"
    return 1
  fi
}

agrees_to_micromamba() {
  [[ ${SPANLIGHT_YES:-} == 1 ]] && return
  [[ -t 0 ]] || return 1
  local answer
  read -r -p "Download it to $cache/bin? [Y/n] " answer && [[ -z $answer || $answer == [Yy]* ]]
}

install_micromamba() {
  local url=$micromamba_release/micromamba-linux-64 part=$cache/bin/micromamba.part expected actual
  say "found none of micromamba, mamba and conda; micromamba's official release is $url"
  agrees_to_micromamba || die "install one of the three, or set SPANLIGHT_YES=1 to accept that download"
  mkdir -p "$cache/bin"
  download "$url" "$part" || die "could not download $url"
  download "$url.sha256" "$part.sha256" || die "could not download $url.sha256"
  read -r expected _ <"$part.sha256" || true # The file need not end in a newline.
  read -r actual _ < <(sha256sum "$part")
  rm "$part.sha256"
  [[ $actual == "$expected" ]] || die "the download of $url does not match its checksum"
  chmod +x "$part"
  mv "$part" "$cache/bin/micromamba"
}

# An initialised shell has these tools as functions, which a script does not inherit, and names them in variables.
find_package_manager() {
  local candidate
  for candidate in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}" "$cache/bin/micromamba"; do
    command -v "$candidate" && return
  done
  return 1
}

set_up_environment() {
  local manager action=install unfinished=$cache/env.unfinished channel specs options=()
  [[ $(uname -sm) == "Linux x86_64" ]] || die "the environment is for Linux on x86-64, and this is $(uname -sm)"
  find_package_manager >/dev/null || install_micromamba
  manager=$(find_package_manager)
  mapfile -t specs < <(environment_list dependencies)
  for channel in $(environment_list channels); do options+=(--channel "$channel"); done

  if [[ -e $unfinished || ! -d $prefix/conda-meta ]]; then
    # A half-linked prefix cannot be trusted. The downloads, which are the slow part, stay in the manager's cache.
    [[ ! -e $unfinished ]] || say "resuming an interrupted set-up"
    say "creating the environment in $prefix with ${manager##*/} (about 5 GB, a few minutes)"
    action=create
    touch "$unfinished"
    rm -rf "$prefix"
  else
    say "updating the environment in $prefix to match packaging/environment.yml"
    rm -f "$installed_specs"
  fi
  "$manager" "$action" --yes --prefix "$prefix" --override-channels "${options[@]}" "${specs[@]}" >&2 </dev/null ||
    die "${manager##*/} failed; run the same command again to resume"
  rm -f "$unfinished"
  environment_list dependencies >"$installed_specs"
}

qcustomplot_is_settled() {
  [[ -n ${SPANLIGHT_QCUSTOMPLOT_SOURCE:-} || -d $cache/qcustomplot ]]
}

# apt keeps its lists and downloads in a folder of ours, so it needs no root and changes nothing on the system.
set_up_qcustomplot() {
  local work=$cache/qcustomplot.unfinished package
  local advice="unpack its source from qcustomplot.com and name that folder in SPANLIGHT_QCUSTOMPLOT_SOURCE"
  local apt=(apt-get -q "-oDir::State::Lists=$work/lists" "-oDir::Cache=$work/cache" "-oAPT::Sandbox::User=$(id -un)")
  have apt-get || die "there is no apt-get to fetch QCustomPlot with: $advice"
  say "fetching QCustomPlot from the distribution's packages"
  rm -rf "$work"
  mkdir -p "$work"/{lists/partial,cache,result/include,result/lib}
  # One dead third-party source fails the update, though the lists that matter have arrived.
  "${apt[@]}" update >&2 || say "apt-get update failed; trying the lists that it got"
  (cd "$work" && "${apt[@]}" download libqcustomplot-dev libqcustomplot2.1-qt6 >&2) ||
    die "could not download QCustomPlot for Qt 6: try again, or $advice"
  for package in "$work"/*.deb; do dpkg -x "$package" "$work/files"; done
  cp "$work/files/usr/include/qcustomplot.h" "$work/result/include"
  cp -P "$work"/files/usr/lib/*/libQCustomPlotQt6.so* "$work/result/lib"
  mv "$work/result" "$cache/qcustomplot"
  rm -rf "$work"
}

set_up() {
  environment_is_current && qcustomplot_is_settled && return
  mkdir -p "$cache"
  (
    flock --nonblock 9 || { say "waiting for another set-up to finish"; flock 9; }
    environment_is_current || set_up_environment
    qcustomplot_is_settled || set_up_qcustomplot
  ) 9>"$cache/setup.lock"
}
