# shellcheck shell=bash
# Makes the environment and fetches QCustomPlot, both into the user's cache folder. Sourced by packaging/dev.
#
# Each step records its success last, so a step that was interrupted runs again and a finished one is skipped.

cache=${SPANLIGHT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/spanlight}
[[ $cache == /* ]] || cache=$PWD/$cache
prefix=$cache/env
tidy_prefix=$cache/tidy-env
packager_prefix=$cache/packager-env
peers_prefix=$cache/peers-env
web_prefix=$cache/web-env
client_prefix=$cache/client-env
recipes=$(dirname "${BASH_SOURCE[0]}")
specs_record=spanlight-specs.txt
micromamba_release=${SPANLIGHT_MICROMAMBA_RELEASE:-https://github.com/mamba-org/micromamba-releases/releases/latest/download}

say() { printf 'dev: %s\n' "$*" >&2; }
die() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null; }

# Prints the entries of the top-level list $2 in the recipe $1.
recipe_list() {
  sed -n "/^$2:/,/^[a-z]/ { s/ *#.*//; s/^ *- *//p; }" "$recipes/$1"
}

# Whether the prefix $2 was last brought up to date with at least the packages of the recipe $1.
environment_is_current() {
  [[ -f $2/$specs_record ]] && ! grep -qvxFf "$2/$specs_record" <(recipe_list "$1" dependencies)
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

install_environment() {
  local recipe=$1 folder=$2 unfinished=$2.unfinished action=install manager channel specs options=()
  [[ $(uname -sm) == "Linux x86_64" ]] || die "the environment is for Linux on x86-64, and this is $(uname -sm)"
  find_package_manager >/dev/null || install_micromamba
  manager=$(find_package_manager)
  mapfile -t specs < <(recipe_list "$recipe" dependencies)
  for channel in $(recipe_list "$recipe" channels); do options+=(--channel "$channel"); done

  if [[ -e $unfinished || ! -d $folder/conda-meta ]]; then
    # A half-linked prefix cannot be trusted. The downloads, which are the slow part, stay in the manager's cache.
    [[ ! -e $unfinished ]] || say "resuming an interrupted set-up"
    say "creating $folder from packaging/$recipe with ${manager##*/}; this can take some minutes"
    action=create
    touch "$unfinished"
    rm -rf "$folder"
  else
    say "updating $folder to match packaging/$recipe"
    rm -f "$folder/$specs_record"
  fi
  "$manager" "$action" --yes --prefix "$folder" --override-channels "${options[@]}" "${specs[@]}" >&2 </dev/null ||
    die "${manager##*/} failed; run the same command again to resume"
  rm -f "$unfinished"
  printf '%s\n' "${specs[@]}" >"$folder/$specs_record"
}

# Whether the prefix $2 has the packages from PyPI that the file $1 lists.
pip_environment_is_current() {
  [[ -x $2/bin/python ]] && cmp --silent "$recipes/$1" "$2/$specs_record"
}

# A virtual environment that also sees the main one's packages, and changes none of them.
install_pip_environment() {
  local recipe=$1 folder=$2
  say "creating $folder from packaging/$recipe with pip"
  "$prefix/bin/python" -m venv --clear --system-site-packages "$folder"
  "$folder/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps --only-binary :all: \
    --requirement "$recipes/$recipe" >&2 || die "pip failed; run the same command again"
  cp "$recipes/$recipe" "$folder/$specs_record"
}

llama_is_current() {
  cmp --silent "$recipes/llama.txt" "$peers_prefix/llama.txt"
}

# A ready-made build would be a generic one, and far slower.
install_llama() {
  say "compiling llama.cpp into $peers_prefix, which takes some 10 minutes"
  CC=x86_64-conda-linux-gnu-gcc CXX=x86_64-conda-linux-gnu-g++ CMAKE_ARGS=-DLLAVA_BUILD=OFF \
    "$peers_prefix/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps \
    --no-binary llama-cpp-python --requirement "$recipes/llama.txt" >&2 || die "pip failed; run the same command again"
  cp "$recipes/llama.txt" "$peers_prefix/llama.txt"
}

qcustomplot_is_settled() {
  [[ -n ${SPANLIGHT_QCUSTOMPLOT_SOURCE:-} || -d $cache/qcustomplot ]]
}

# apt keeps its lists and downloads in a folder of ours, so it needs no root and changes nothing on the system.
install_qcustomplot() {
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

# Calls the step $2 unless the test $1 holds, both with the remaining arguments, and for one checkout at a time.
ensure() {
  local is_done=$1 step=$2
  shift 2
  "$is_done" "$@" && return
  mkdir -p "$cache"
  (
    flock --nonblock 9 || { say "waiting for another set-up to finish"; flock 9; }
    "$is_done" "$@" || "$step" "$@"
  ) 9>"$cache/setup.lock"
}

set_up() {
  ensure environment_is_current install_environment environment.yml "$prefix"
  ensure qcustomplot_is_settled install_qcustomplot
}

set_up_clang_tidy() {
  ensure environment_is_current install_environment clang-tidy.yml "$tidy_prefix"
  export SPANLIGHT_CLANG_TIDY=$tidy_prefix/bin/clang-tidy
}

set_up_web_tools() {
  ensure environment_is_current install_environment web.yml "$web_prefix"
  export SPANLIGHT_WEB_ENV=$web_prefix
}

set_up_peers() {
  ensure pip_environment_is_current install_pip_environment peers.txt "$peers_prefix"
  # The second keeps NNCF's telemetry off even where its package has found a way in.
  export SPANLIGHT_PEERS_PYTHON=$peers_prefix/bin/python NNCF_CI=1
}

set_up_client_tools() {
  ensure pip_environment_is_current install_pip_environment client.txt "$client_prefix"
  export SPANLIGHT_CLIENT_PYTHON=$client_prefix/bin/python
}

set_up_llama() {
  set_up_peers
  ensure llama_is_current install_llama
}

set_up_packager() {
  ensure environment_is_current install_environment packager.yml "$packager_prefix"
  PATH=$PATH:$packager_prefix/bin
  SPANLIGHT_MANAGER=$(find_package_manager) || die "there is none of micromamba, mamba and conda"
  export SPANLIGHT_MANAGER
}
