name: Set up cumatrix
description: Installs cumatrix and cumatrix-suite, and puts them on PATH for the rest of the job.

inputs:
  source:
    description: >-
      Empty installs the wheel of the release that this action was called at, and sha256=HASH does so if
      that release's SHA256SUMS has this hash. Or a wheel's path or URL; a folder or web page of wheels,
      from which the runner's own is taken; or git+URL@REF, which is built.
    default: ''

outputs:
  path:
    description: The folder that holds the two programs.
    value: ${{ steps.install.outputs.path }}

runs:
  using: composite
  steps:
    - id: install
      name: Install cumatrix
      shell: bash
      env:
        SOURCE: ${{ inputs.source }}
      # GITHUB_PATH gets a new folder of ours, never text from the event.
      run: | # zizmor: ignore[github-env]
        target=$(mktemp -d "$RUNNER_TEMP/cumatrix.XXXXXX")
        fail() {
          echo "::error::$*"
          exit 2
        }
        # --target leaves the job's own Python as it is. A self-hosted runner's may have no pip.
        pip=()
        install_wheel() {
          if ((${#pip[@]} == 0)); then
            pip=("$(command -v python || command -v python3)" -m pip --disable-pip-version-check)
            "${pip[@]}" --version > /dev/null 2>&1 || pip=(uv --no-config pip)
          fi
          "${pip[@]}" install --quiet --no-deps --no-index --only-binary :all: --target "$target" "$@"
        }
        require_checkout() {
          [[ -d $1/include/cumatrix ]] ||
            fail "this is no checkout of cumatrix: give the action a wheel or its git URL as 'source'"
        }
        build_checkout() {
          require_checkout "$1"
          "$1/scripts/build"
          mkdir "$target/bin"
          find "$1/build" -maxdepth 1 \( -name cumatrix -o -name cumatrix-suite \) -exec cp {} "$target/bin" \;
        }
        download() {
          local status
          status=$(curl --silent --show-error --location --retry 5 --connect-timeout 30 --max-time 300 \
            --write-out '%{http_code}' --output "$target/$1" "$home/releases/download/$tag/$1") || status=none
          [[ $status != 404 ]] || fail "$home has no public release $tag with a file $1: $otherwise"
          [[ $status == 200 ]] || fail "could not download $1 from $home (HTTP status: $status): run the job again"
        }
        hash_of() { sha256sum < "$target/$1" | cut -c-64; }
        install_release() {
          local home=$GITHUB_SERVER_URL/$1 ref=${2#refs/tags/} tag platform hash wheel
          local otherwise="call it at a release's tag or commit, or give it a 'source', such as git+$home@$ref"
          require_checkout "$GITHUB_ACTION_PATH"
          tag=v$(sed -n 's/^project(cumatrix VERSION \([0-9.]*\).*/\1/p' "$GITHUB_ACTION_PATH/CMakeLists.txt")
          if [[ $ref =~ ^[0-9a-f]{40,}$ ]]; then
            download COMMIT
            grep -qx "$ref" "$target/COMMIT" || fail "$ref is no release of cumatrix: $otherwise"
          elif [[ $ref != "$tag" ]]; then
            fail "$ref is no release of cumatrix: $otherwise"
          fi
          download SHA256SUMS
          [[ -z $SOURCE || $SOURCE == "sha256=$(hash_of SHA256SUMS)" ]] ||
            fail "SHA256SUMS of $tag has the hash $(hash_of SHA256SUMS), not the one in 'source'"
          case $RUNNER_OS-$RUNNER_ARCH in
            Linux-X64) platform='manylinux[0-9_]*_x86_64' ;;
            Linux-ARM64) platform='manylinux[0-9_]*_aarch64' ;;
            Windows-X64) platform=win_amd64 ;;
            *) platform=none ;;
          esac
          read -r hash wheel < <(grep -Ex "[0-9a-f]{64}  cumatrix-${tag#v}-py3-none-$platform\.whl" "$target/SHA256SUMS") ||
            fail "cumatrix $tag has no wheel for $RUNNER_OS on $RUNNER_ARCH: use another runner, or give a 'source'"
          download "$wheel"
          [[ $(hash_of "$wheel") == "$hash" ]] || fail "$wheel does not have the hash that SHA256SUMS of $tag gives"
          # uv is quicker, and a file on disk needs none of pip's settings.
          if command -v uv > /dev/null; then pip=(uv --no-config pip); fi
          install_wheel -- "$target/$wheel"
        }
        case $SOURCE in
          '' | sha256=*)
            # The runner unpacks an action in _actions/OWNER/NAME/REF. github.action_ref will not do: inside
            # another composite action it is the outer one's.
            folder=${GITHUB_ACTION_PATH//\\//}
            if [[ ${folder%/.} =~ .*/_actions/([^/]+/[^/]+)/(.*[^/]) ]]; then
              install_release "${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}"
            elif [[ $SOURCE ]]; then
              fail "a hash in 'source' pins a release: call the action at one, and not by its path"
            else
              build_checkout "$GITHUB_ACTION_PATH"
            fi ;;
          git+*)
            url=${SOURCE#git+} ref=HEAD
            if [[ ${url#*://*/} == *@* ]]; then ref=${url##*@} url=${url%@*}; fi
            git init --quiet "$target/checkout"
            git -C "$target/checkout" fetch --quiet --depth 1 -- "$url" "$ref"
            git -C "$target/checkout" checkout --quiet FETCH_HEAD
            build_checkout "$target/checkout" ;;
          *.whl | *.whl\#sha256=*) install_wheel -- "$SOURCE" ;;
          *) install_wheel --find-links "$SOURCE" cumatrix ;;
        esac
        "$target/bin/cumatrix" --version
        echo "$target/bin" >> "$GITHUB_PATH"
        echo "path=$target/bin" >> "$GITHUB_OUTPUT"
