name: Set up cumatrix
description: Installs cumatrix and cumatrix-suite, and puts them on PATH for the rest of the job.

inputs:
  source:
    description: >-
      A wheel's path or URL; a folder or web page of wheels, from which the runner's own is taken; or
      git+URL@REF, which is built. Empty builds the checkout that holds this action.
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
        # --target leaves the job's own Python as it is. A self-hosted runner's may have no pip.
        install_wheel() {
          local pip=("$(command -v python || command -v python3)" -m pip --disable-pip-version-check)
          "${pip[@]}" --version > /dev/null 2>&1 || pip=(uv --no-config pip)
          "${pip[@]}" install --quiet --no-deps --no-index --only-binary :all: --target "$target" "$@"
        }
        build_checkout() {
          if [[ ! -d $1/include/cumatrix ]]; then
            echo "::error::this is no checkout of cumatrix: give the action a wheel or its git URL as 'source'"
            exit 2
          fi
          "$1/scripts/build"
          mkdir "$target/bin"
          find "$1/build" -maxdepth 1 \( -name cumatrix -o -name cumatrix-suite \) -exec cp {} "$target/bin" \;
        }
        case $SOURCE in
          '') build_checkout "$GITHUB_ACTION_PATH" ;;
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
