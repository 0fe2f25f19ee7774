# This workflow has never been run. docs/install.md says what it makes, and which settings it reads.
name: Release

on:
  push:
    tags: ["v*"]
  # Builds and tries everything, and publishes nothing.
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  MATURIN_VERSION: v1.17.3
  # Each build must hear these words in assets/check.ogg, with this model.
  TRIAL_MODEL: facebook/wav2vec2-base-960h
  TRIAL_WORDS: covered with snow

jobs:
  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - name: Hold the tag against the version
        if: github.event_name == 'push'
        run: |
          version=$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[] | select(.name == "transcribe").version')
          [ "$GITHUB_REF_NAME" = "v$version" ] || { echo "The tag is $GITHUB_REF_NAME, but Cargo.toml says $version."; exit 1; }
      - uses: PyO3/maturin-action@v1
        with:
          maturin-version: ${{ env.MATURIN_VERSION }}
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v6
        with:
          name: python-source
          path: dist
          if-no-files-found: error

  binary:
    needs: source
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      # This and glibc 2.28 are the oldest systems that ONNX Runtime's own wheels run on.
      MACOSX_DEPLOYMENT_TARGET: "14.0"
    steps:
      - name: Keep the line ends of the files that are compiled in
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
      - uses: PyO3/maturin-action@v1
        with:
          maturin-version: ${{ env.MATURIN_VERSION }}
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --out dist
      - name: Transcribe with the wheel
        run: |
          pipx run --spec ./dist/*.whl transcribe assets/check.ogg --model "$TRIAL_MODEL" | grep -i "$TRIAL_WORDS"
      - name: Put the wheel's binary in an archive
        run: |
          folder=transcribe-$TARGET
          mkdir "$folder" archives
          python -m zipfile --extract dist/*.whl unpacked
          install -m 755 unpacked/*.data/scripts/transcribe* "$folder"
          cp LICENSE README.md "$folder"
          if [ "$RUNNER_OS" = Windows ]; then
            python -m zipfile --create "archives/$folder.zip" "$folder"
          else
            tar -czf "archives/$folder.tar.gz" "$folder"
          fi
      - uses: actions/upload-artifact@v6
        with:
          name: python-${{ matrix.target }}
          path: dist
          if-no-files-found: error
      - uses: actions/upload-artifact@v6
        with:
          name: archive-${{ matrix.target }}
          path: archives
          if-no-files-found: error

  image:
    needs: source
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, arch: amd64 }
          - { runner: ubuntu-24.04-arm, arch: arm64 }
    runs-on: ${{ matrix.runner }}
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v6
      - name: Build
        run: |
          docker build --file deploy/Dockerfile --target cpu --tag "transcribe:$ARCH" .
          if [ "$ARCH" = amd64 ]; then
            docker build --file deploy/Dockerfile --target cuda --tag transcribe:cuda .
          fi
      - name: Transcribe with the image
        run: |
          docker run --rm --volume "$PWD/assets:/assets:ro" "transcribe:$ARCH" /assets/check.ogg --model "$TRIAL_MODEL" |
            grep -i "$TRIAL_WORDS"
          docker save --output "$ARCH.tar" transcribe
      - uses: actions/upload-artifact@v6
        with:
          name: image-${{ matrix.arch }}
          path: ${{ matrix.arch }}.tar
          if-no-files-found: error

  # Nothing is published until every build has transcribed.
  release:
    if: github.event_name == 'push'
    needs: [binary, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with: { pattern: "{python,archive}-*", merge-multiple: true }
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum transcribe* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes transcribe* SHA256SUMS

  publish-wheels:
    if: vars.PUBLISH_WHEELS == 'true'
    needs: release
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v7
        with: { pattern: python-*, merge-multiple: true, path: dist }
      - uses: pypa/gh-action-pypi-publish@release/v1

  publish-images:
    if: vars.IMAGE != ''
    needs: release
    runs-on: ubuntu-24.04
    permissions:
      packages: write
    steps:
      - uses: actions/download-artifact@v7
        with: { pattern: image-*, merge-multiple: true }
      - env:
          IMAGE: ${{ vars.IMAGE }}
          TOKEN: ${{ github.token }}
        run: |
          version=${GITHUB_REF_NAME#v}
          docker login "${IMAGE%%/*}" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          for file in *.tar; do docker load --input "$file"; done
          for kind in amd64 arm64 cuda; do
            docker tag "transcribe:$kind" "$IMAGE:$version-$kind"
            docker push "$IMAGE:$version-$kind"
          done
          docker buildx imagetools create --tag "$IMAGE:$version" "$IMAGE:$version-amd64" "$IMAGE:$version-arm64"
